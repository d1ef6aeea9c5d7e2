import pytest
import torch
from data.samples import MOLECULES, path_graphs
from torch_geometric.data import Batch, Data, InMemoryDataset

from carnas_nni import CarnasError, load_dataset
from carnas_nni.data.pyg import infer_features, pack
from carnas_nni.schema import Features


def test_packed_graphs_equal_pygs_batch():
    graphs = path_graphs(x=lambda n: torch.rand(n, 3), edge_attr=lambda i: torch.arange(1 + i % 5))
    stored = InMemoryDataset()
    stored.data, stored.slices = stored.collate(graphs)
    ours, theirs = load_dataset(stored).graphs.batch(), Batch.from_data_list(graphs)
    assert all(torch.equal(ours[key], theirs[key]) for key in ("x", "edge_index", "batch"))
    assert torch.equal(ours.edge_attr[:, 0], theirs.edge_attr)


@pytest.mark.parametrize(
    ("tensor", "features"),
    [
        (None, Features()),
        (torch.zeros(3, 0), Features()),
        (torch.tensor([0, 4]), Features(codes=(5,))),
        (torch.tensor([[True, False]]), Features(codes=(2, 1))),
        (torch.zeros(2, 3).double(), Features(floats=3)),
    ],
)
def test_infer_features(tensor, features):
    assert infer_features(tensor) == features


def test_floats_are_standardised_by_the_training_part_but_flags_are_not():
    dataset = load_dataset(path_graphs(x=lambda n: torch.stack([torch.rand(n) * 900, torch.arange(n) == 0], 1)))
    train = dataset.part("train").x[:, 0]
    assert dataset.schema.nodes.mean == pytest.approx((train.mean().item(), 0))
    assert dataset.schema.nodes.scale == pytest.approx((train.std(correction=0).item(), 1))


@pytest.mark.parametrize(
    ("y", "kind", "outputs"),
    [
        (lambda i: i % 2, "binary", 1),
        (lambda i: torch.tensor([i % 3]), "multiclass", 3),
        (lambda i: torch.tensor([i % 3.0]), "regression", 1),
        (lambda i: torch.tensor([[i % 2, torch.nan if i % 3 else i % 2]]), "binary", 2),
    ],
)
def test_the_task_follows_y(y, kind, outputs):
    dataset = load_dataset(path_graphs(y=y))
    assert (dataset.schema.task.kind, dataset.schema.task.outputs, dataset.graphs.x.shape[1]) == (kind, outputs, 0)


def test_splits_from_a_mapping_an_attribute_or_smiles():
    graphs = path_graphs(60, fold=lambda i: ("train", "val", "test")[i // 20], smiles=MOLECULES.__getitem__)
    by_mapping = load_dataset({"test": graphs[:10], "train": graphs[10:50], "val": graphs[50:]})
    assert by_mapping.parts["valid"].tolist() == list(range(50, 60))
    assert load_dataset(graphs, split="fold").parts["valid"].tolist() == list(range(20, 40))
    assert load_dataset(graphs).parts["test"].tolist() == list(range(6))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "Graph 3 has no numbers in `y`"),
        ({"y": torch.zeros(5)}, "not per node"),
        ({"y": torch.tensor([torch.inf])}, "Graph 3 has an infinite label"),
        ({"x": torch.full((5, 2), torch.nan)}, "Graph 3: `x` holds NaN"),
        ({"x": torch.zeros(5, 3)}, "graph 3 has 3 columns"),
        ({"x": torch.zeros(0, 2)}, "Graph 3 has no nodes"),
        ({"edge_index": torch.tensor([[0], [5]])}, "outside 0 to 4"),
        ({"edge_index": torch.zeros(4, 2).long()}, r"shape \[2, edges\]"),
        ({"edge_attr": torch.zeros(9)}, r"Graph 3: `edge_attr` must have the shape \[4"),
    ],
)
def test_a_faulty_graph_is_named(change, message):
    graphs = path_graphs(x=lambda n: torch.zeros(n, 2))
    graphs[3] = Data(**graphs[3].to_dict() | change)
    with pytest.raises(CarnasError, match=message):
        load_dataset(graphs)


def test_negative_integers_are_not_codes():
    with pytest.raises(CarnasError, match="convert them to floats"):
        load_dataset(path_graphs(x=lambda n: -torch.arange(n)))


def test_pack_follows_the_schema():
    schema = load_dataset(path_graphs(x=torch.rand, edge_attr=lambda i: torch.ones(1 + i % 5, 2).long())).schema
    lonely = pack([Data(x=torch.tensor([3]))], schema)
    assert (lonely.x.dtype, lonely.edge_attr.shape, lonely.y) == (torch.float32, (0, 2), None)
    with pytest.raises(CarnasError, match="takes 2 integer edge features, but the graphs have 0"):
        pack(path_graphs(x=torch.rand), schema)
