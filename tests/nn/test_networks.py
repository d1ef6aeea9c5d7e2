"""What must hold for the network of every method."""

import pytest
import torch
from hypothesis import given, settings
from rdkit import Chem
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Batch, Data
from toys import BINARY, KINDS, NEURAL, THREE, network, random_batch, random_graph, schemas, seeds

from carnas_nni.data.molecules import ATOMS, BONDS, featurise
from carnas_nni.nn.network import Clock
from carnas_nni.schema import Featuriser, Schema

CODED = Schema(nodes=KINDS["codes"], edges=KINDS["codes"], task=THREE)
MOLECULES = Schema(nodes=ATOMS, edges=BONDS, task=BINARY, featuriser=Featuriser())
EXTRAS = {"gates": "weighted", "head_width": 0, "degrees": 0, "contrast": 1, "virtual_node": True}
VARIANTS = [
    *({"method": method} for method in NEURAL),
    {"preset": "paper"},
    EXTRAS,
    {"method": "ciga-v2", "preset": "ciga"},
]
each_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda v: ",".join(map(str, v.values())))


def close(a, b):
    assert_close(a, b, atol=1e-5, rtol=1e-5)


def assert_same_graph(alone, other, row, edges):
    close(alone.logits[0], other.logits[row])
    for label, weights in alone.architecture.items():
        close(weights[0], other.architecture[label][row])
    if alone.edge_score is not None:
        close(alone.edge_score, other.edge_score[edges])
        assert torch.equal(alone.causal, other.causal[edges])


@each_variant
@settings(max_examples=8)
@given(schema=schemas, seed=seeds)
def test_a_graph_gets_the_same_result_alone_in_a_batch_and_renumbered(variant, schema, seed):
    torch.manual_seed(seed)
    model = network(schema, **variant)
    model(random_batch(schema, 8))  # moves the running statistics
    graph, before, after = (random_graph(schema, undirected=bool(seed % 2)) for _ in range(3))
    alone = model.eval().inspect(graph)
    edges = torch.arange(graph.num_edges)
    assert_same_graph(alone, model.inspect(Batch.from_data_list([before, graph, after])), 1, edges + before.num_edges)
    number, order = torch.randperm(graph.num_nodes), torch.randperm(graph.num_edges)
    attr = None if graph.edge_attr is None else graph.edge_attr[order]
    renumbered = Data(x=graph.x[number.argsort()], edge_index=number[graph.edge_index[:, order]], edge_attr=attr)
    assert_same_graph(alone, model.inspect(renumbered), 0, order.argsort())


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("smiles", ["CC(=O)Nc1ccccc1", "C[C@H](N)C(=O)O", "F/C=C/C(C)(C)c1ccncc1", "[Na+].[O-]C(=O)C"])
def test_a_molecule_gets_the_same_result_however_it_is_written(smiles, preset):
    torch.manual_seed(0)
    model = network(MOLECULES, preset=preset).eval()
    spellings = [smiles, *Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 5, randomSeed=1), "C" * 80]
    graphs = featurise(spellings, Featuriser()).graphs
    found = model.inspect(graphs.batch())
    scores, causal = (values.split(graphs.edge_counts.tolist()) for values in (found.edge_score, found.causal))
    assert torch.equal(found.edge_score[::2], found.edge_score[1::2])
    for k in range(1, 6):
        close(found.logits[0], found.logits[k])
        close(found.architecture["layer0"][0], found.architecture["layer0"][k])
        close(scores[0].sort().values, scores[k].sort().values)
        assert causal[0].sum() == causal[k].sum()


def test_both_directions_of_an_edge_have_one_score():
    torch.manual_seed(0)
    graph = random_graph(CODED, nodes=8, edges=12, undirected=True)
    dense = torch.zeros(8, 8).index_put(tuple(graph.edge_index), network(CODED).eval().inspect(graph).edge_score)
    assert torch.equal(dense, dense.T) and len(dense.unique()) > 5


@each_variant
def test_every_trainable_parameter_gets_a_gradient(variant):
    torch.manual_seed(0)
    model = network(CODED, norm="layer", **variant)
    model.losses(random_batch(CODED, 8, nodes=8, edges=14), Clock(1, 2))["loss"].backward()
    idle = [name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()]
    # An MLP sends no messages, so it has no use for edge features.
    assert [name for name in idle if not (variant.get("method") == "mlp" and ".edges." in name)] == []


@each_variant
@pytest.mark.parametrize("norm", ["layer", "batch"])
@pytest.mark.parametrize("smiles", [["[Ne]"], ["CO"], ["[K+].[I-]", "CCO", "[Ne]"]])
def test_molecules_without_bonds_have_finite_losses_and_gradients(variant, norm, smiles):
    model, batch = network(MOLECULES, norm=norm, **variant), featurise(smiles, Featuriser()).graphs.batch()
    batch.y = torch.ones(len(smiles), 1)
    model.losses(batch, Clock(1, 2))["loss"].backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
    assert model.eval()(batch).shape == (len(smiles), 1)


def test_a_frozen_scorer_does_not_train():
    model = network(CODED, freeze_scorer=True)
    frozen = {name for name, p in model.named_parameters() if not p.requires_grad}
    assert frozen and frozen == {name for name, _ in model.named_parameters() if ".scorer." in name}


@pytest.mark.parametrize("mean", [False, True])
def test_architectures_differ_between_graphs_unless_the_mean_is_asked_for(mean):
    torch.manual_seed(0)
    model, batch = network(CODED, mean_architecture=mean), random_batch(CODED, 8)
    for training in (True, False):
        weights = model.train(training).inspect(batch).architecture["layer0"]
        close(weights.sum(1), torch.ones(8))
        assert (weights.std(0).max() < 1e-6) == mean


class Counting(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps, self.largest = 0, 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.steps += 1
        self.largest = max(self.largest, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.mark.parametrize("method", ["carnas", "ciga-v2", "dir", "gsat", "graces"])
def test_the_steps_do_not_grow_with_the_batch_and_the_tensors_grow_linearly(method):
    model, counts = network(CODED, method=method), []
    for graphs, nodes in ((4, 100), (40, 100), (4, 1000)):
        batch = random_batch(CODED, graphs, nodes=nodes, edges=3 * nodes)
        with Counting() as counted:
            model.losses(batch, Clock(0, 1))["loss"].backward()
        model.zero_grad()
        counts.append(counted)
    assert counts[0].steps == counts[1].steps == counts[2].steps
    assert max(counts[1].largest, counts[2].largest) <= 10.5 * counts[0].largest


@pytest.mark.parametrize("method", ["carnas", "ciga-v2", "dir", "gsat", "graces"])
def test_a_step_never_reads_a_value_on_the_host(method):
    """Meta tensors have no values, so whatever would make a GPU wait for the host fails on them."""
    model, batch = network(CODED, method=method).to("meta"), random_batch(CODED, 4, edges=5).to("meta")
    loss = model.losses(batch, Clock(1, 2))["loss"]
    loss.backward()
    assert loss.is_meta and all(p.grad is not None for p in model.parameters())
