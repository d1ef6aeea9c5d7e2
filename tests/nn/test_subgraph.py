import math

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from toys import KINDS, THREE, random_batch, seeds

from carnas_nni.nn.encoder import ChunkedMLP
from carnas_nni.nn.subgraph import split, top_share
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

SCHEMA = Schema(nodes=KINDS["none"], edges=KINDS["none"], task=THREE)
PATH = Topology(Data(edge_index=torch.tensor([[0, 1, 2, 3], [1, 2, 3, 4]]), num_nodes=6), SCHEMA)  # node 5 is alone


@given(seed=seeds, percent=st.integers(1, 100))
def test_the_cut_keeps_each_graphs_top_share(seed, percent):
    torch.manual_seed(seed)
    topology = Topology(random_batch(SCHEMA, 6), SCHEMA)
    logits = torch.randperm(topology.num_edges).float()
    kept = top_share(topology, logits, percent / 100)
    for graph in range(6):
        own = topology.edge_batch == graph
        ranked = sorted(logits[own].tolist(), reverse=True)
        assert set(logits[own & kept].tolist()) == set(ranked[: math.ceil(percent * len(ranked) / 100)])


def test_edges_that_tie_at_the_cut_are_all_kept():
    assert top_share(PATH, torch.tensor([2.0, 1.0, 1.0 - 1e-6, 0.9]), 0.5).tolist() == [True, True, True, False]


def test_the_parts_weight_their_own_edges_and_hold_the_nodes_that_these_touch():
    causal, rest = split(PATH, torch.tensor([0.75, 0.5, 0.25, 0.0]), torch.tensor([True, True, False, False]))
    assert causal.gate.tolist() == [0.75, 0.5, 0, 0]
    assert rest.gate.tolist() == [0, 0, 0.75, 1]
    assert causal.node_weight.tolist() == [1, 1, 1, 0, 0, 1]
    assert rest.node_weight.tolist() == [0, 0, 1, 1, 1, 0]
    causal, rest = split(PATH, torch.tensor([0.75, 0.5, 0.25, 0.0]), torch.tensor([True, True, False, False]), True)
    assert causal.node_weight.tolist() == [0.75, 0.75, 0.5, 0, 0, 1]
    assert rest.node_weight.tolist() == [0, 0, 0.75, 1, 1, 0]


def test_each_chunk_is_updated_from_itself_alone():
    torch.manual_seed(0)
    jacobian = torch.autograd.functional.jacobian(lambda x: ChunkedMLP(8, 4)(x).sum(0), torch.randn(50, 8)).abs().sum(1)
    blocks = torch.block_diag(*[torch.ones(2, 2)] * 4).bool()
    assert jacobian[blocks].all() and not jacobian[~blocks].any()
