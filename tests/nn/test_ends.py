"""The two ends of a network, its inputs and its head, and the scorer's chunks and noise."""

import pytest
import torch
from hypothesis import given
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.utils import degree
from toys import KINDS, THREE, network, random_batch, schemas, seeds, write_molecules

from carnas_nni import load_dataset
from carnas_nni.config.settings import SpaceSettings
from carnas_nni.nn.encoder import ChunkedMLP
from carnas_nni.nn.head import make_head, output_layer
from carnas_nni.nn.inputs import NodeInput
from carnas_nni.nn.norm import BatchNorm
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

BARE = Schema(nodes=KINDS["none"], edges=KINDS["none"], task=THREE)


def star(leaves, present=None, **extra):
    edges = torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(1, leaves + 1)])
    return Subgraph(Topology(Data(edge_index=edges, num_nodes=leaves + 1, **extra), BARE), present)


@given(schema=schemas, seed=seeds)
def test_degrees_are_pygs(schema, seed):
    torch.manual_seed(seed)
    batch = random_batch(schema)
    theirs = torch.stack([degree(ends, batch.num_nodes) for ends in batch.edge_index.flip(0)], 1)
    assert_close(Subgraph(Topology(batch, schema)).degrees, theirs)


def test_hubs_differ_by_degree_up_to_the_cap_and_a_cut_or_masked_edge_does_not_count():
    torch.manual_seed(0)
    inputs = NodeInput(BARE.nodes, 4, degrees=3)
    two, three, many = (inputs.states(star(leaves)).table[0] for leaves in (2, 3, 70))
    assert not torch.allclose(two, three)
    assert_close(three, many)
    assert_close(inputs.states(star(3, present=torch.tensor([1.0, 0, 1]))).table[0], two)
    assert_close(inputs.states(star(3, edge_mask=torch.tensor([1.0, 0, 1]))).table[0], two)
    assert_close(inputs.states(star(3, edge_mask=torch.tensor([1.0, 0.5, 1]))).table[0], (two + three) / 2)


@pytest.mark.parametrize("chunks", [1, 4])
def test_each_chunk_has_an_mlp_of_its_own(chunks):
    torch.manual_seed(0)
    mlp, x = ChunkedMLP(8, chunks), torch.randn(5, 8)
    (w1, w2), (b1, b2) = mlp.weight, mlp.bias
    apart = [(part @ w1[k] + b1[k]).relu() @ w2[k] + b2[k] for k, part in enumerate(x.chunk(chunks, 1))]
    assert_close(mlp(x), torch.cat(apart, 1))


def test_the_output_starts_at_the_training_base_rate(tmp_path):
    dataset = load_dataset(write_molecules(tmp_path / "m.csv"), targets=["active"], split="random")
    start = output_layer(3, dataset.schema.task)(torch.zeros(3)).sigmoid()
    assert_close(start, dataset.part("train").y.mean(0))
    rare = dataset.schema.task.model_copy(update={"base_rates": (0.0,)})
    assert -6 < output_layer(3, rare).bias.item() < -5


def test_a_column_that_was_constant_in_training_does_not_explode():
    torch.manual_seed(0)
    head = make_head(2, SpaceSettings(head_width=8), THREE)
    for _ in range(200):
        head(torch.randn(16, 2) * torch.tensor([1, 0]))
    assert head.eval()(torch.ones(1, 2)).abs().max() < 20


@pytest.mark.parametrize("noise", [0, 1])
def test_gate_noise_acts_in_training_only(noise):
    torch.manual_seed(0)
    model, batch = network(BARE, gate_noise=noise, norm="layer"), random_batch(BARE, edges=9)
    for training in (True, False):
        first, second = (model.train(training).inspect(batch).edge_score for _ in range(2))
        assert torch.equal(first, second) != (training and noise > 0)


def test_batch_norm_is_torchs_with_a_plain_mean_over_the_first_ten_batches():
    torch.manual_seed(0)
    ours, theirs = BatchNorm(3), torch.nn.BatchNorm1d(3)
    for step in range(15):
        theirs.momentum, x = None if step < 10 else 0.1, torch.randn(6, 3) * 0.1 + 5
        assert_close(ours.train()(x), theirs.train()(x))
        assert_close(ours.eval()(x), theirs.eval()(x), atol=1e-4, rtol=1e-4)
