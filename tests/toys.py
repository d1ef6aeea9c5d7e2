"""Small graphs, data sets and networks for the tests."""

import torch
from hypothesis import strategies as st
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_undirected

from carnas_nni import load_dataset
from carnas_nni.config.sources import gather, resolve
from carnas_nni.methods import build_network
from carnas_nni.schema import Features, Schema, Task

BINARY = Task(kind="binary", names=("y",), metric="roc_auc", classes=(("0", "1"),))
THREE = Task(kind="multiclass", names=("y",), metric="accuracy", classes=(("a", "b", "c"),))
KINDS = {"codes": Features(codes=(4, 3)), "floats": Features(floats=3), "none": Features()}
SMALL = {"width": 8, "scorer_width": 8, "encoder_width": 8, "head_width": 8, "depth": 2}
NEURAL = ["carnas", "graces", "ciga-v1", "ciga-v2", "dir", "gsat", "gcn", "gat", "gin", "sage", "graphconv", "mlp"]

seeds = st.integers(0, 2**20)
schemas = st.builds(
    Schema, nodes=st.sampled_from([*KINDS.values()]), edges=st.sampled_from([*KINDS.values()]), task=st.just(THREE)
)


def features(kind, count):
    if kind.codes:
        return torch.stack([torch.randint(size, (count,)) for size in kind.codes], 1)
    return torch.randn(count, kind.floats)


def random_graph(schema, nodes=None, edges=None, undirected=False):
    """Any graph at all: it may have no edge, self-loops, repeated edges and isolated nodes."""
    nodes = nodes or int(torch.randint(1, 9, ()))
    edge_index = torch.randint(nodes, (2, int(torch.randint(0, 3, ())) * nodes if edges is None else edges))
    edge_index = to_undirected(edge_index) if undirected else edge_index
    edge_attr = features(schema.edges, edge_index.shape[1]) if schema.edges.columns else None
    y = torch.randint(3 if schema.task.kind == "multiclass" else 2, (1, 1)).float()
    return Data(x=features(schema.nodes, nodes), edge_index=edge_index, edge_attr=edge_attr, y=y)


def random_batch(schema, graphs=4, **shape):
    return Batch.from_data_list([random_graph(schema, **shape) for _ in range(graphs)])


def network(schema, **settings):
    return build_network(schema, resolve(gather(**SMALL | settings), "toy", schema.featuriser is not None))


def tiny_motifs():
    """90 training graphs."""
    return load_dataset("spmotif-0.9", spmotif_scale=0.01)


def write_molecules(path):
    """60 molecules: `active` marks those with nitrogen, and `size` counts letters."""
    cores = ["c1ccccc1", "C1CCCCC1", "C1CCOC1", "c1ccsc1", "C1CC1", "C1CCC1", "c1ccoc1", "C1CCSC1", "C1COC1", "C1CCCC1"]
    smiles = [side + core for core in cores for side in ("N", "C", "NCC", "OC", "CN(C)", "ClCC")]
    path.write_text("smiles,active,size\n" + "".join(f"{s},{int('N' in s)},{len(s) + 0.5}\n" for s in smiles))
    return path
