"""The fast path against PyG's stock layers, in outputs and gradients."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stock import Stock, with_stock_layers
from torch.testing import assert_close
from torch_geometric import nn as pyg
from torch_geometric.explain.algorithm.utils import set_masks
from torch_geometric.utils import remove_self_loops
from toys import KINDS, THREE, network, random_batch, schemas, seeds

from carnas_nni.nn.features import Embed, Rows
from carnas_nni.nn.network import Clock
from carnas_nni.nn.operators import OPERATORS, Messages
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

WIDTH = 6
PLAIN = Schema(nodes=KINDS["floats"], edges=KINDS["none"], task=THREE)


def operator(name):
    layer = OPERATORS[name](WIDTH)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return layer


def assert_same_with_gradients(ours, theirs, inputs):
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(ours)
    mine, stock = (
        torch.autograd.grad(out, inputs, direction, retain_graph=True, materialize_grads=True) for out in (ours, theirs)
    )
    assert_close(mine, stock, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", OPERATORS)
@given(schema=schemas, seed=seeds, edges=st.sampled_from([None, None, 0]))
def test_operator_equals_pyg_layer(name, schema, seed, edges):
    torch.manual_seed(seed)
    topology, layer = Topology(random_batch(schema, edges=edges), schema), operator(name)
    nodes, bonds = Embed(schema.nodes, WIDTH), Embed(schema.edges, WIDTH)
    messages = Messages(Subgraph(topology), nodes(topology.nodes), topology.edges and bonds(topology.edges))
    stock = Stock(layer, edges=topology.edges is not None)
    assert_same_with_gradients(layer(messages), stock(messages), [*layer.parameters(), nodes.weight, bonds.weight])


@pytest.mark.parametrize("name", ["gin", "sage", "graphconv"])
@given(seed=seeds)
def test_a_subgraph_equals_pyg_on_the_kept_edges_under_its_explanation_mask(name, seed):
    torch.manual_seed(seed)
    batch, layer = random_batch(PLAIN, edges=9), operator(name)
    x, gate = torch.randn(batch.num_nodes, WIDTH, requires_grad=True), torch.rand(batch.num_edges, requires_grad=True)
    kept = torch.rand(batch.num_edges) < 0.6
    ours = layer(Messages(Subgraph(Topology(batch, PLAIN), kept.float(), gate), Rows(x), None))
    conv = Stock(layer, edges=False).conv
    set_masks(conv, gate[kept], batch.edge_index[:, kept], apply_sigmoid=False)
    assert_same_with_gradients(ours, conv(x, batch.edge_index[:, kept]), [x, gate])


@pytest.mark.parametrize("name", ["gcn", "gat"])
@given(seed=seeds)
def test_absent_edges_do_not_count_towards_degrees_or_attention(name, seed):
    torch.manual_seed(seed)
    batch, layer = random_batch(PLAIN, edges=9), operator(name)
    x, kept = torch.randn(batch.num_nodes, WIDTH, requires_grad=True), torch.rand(batch.num_edges) < 0.6
    ours = layer(Messages(Subgraph(Topology(batch, PLAIN), kept.float()), Rows(x), None))
    batch.edge_index = remove_self_loops(batch.edge_index[:, kept])[0]
    assert_same_with_gradients(
        ours, Stock(layer, False)(Messages(Subgraph(Topology(batch, PLAIN)), Rows(x), None)), [x]
    )


@given(seed=seeds)
def test_readouts_equal_pyg(seed):
    torch.manual_seed(seed)
    batch = random_batch(PLAIN)
    x = torch.randn(batch.num_nodes, WIDTH, requires_grad=True)
    theirs = [pool(x, batch.batch) for pool in (pyg.global_mean_pool, pyg.global_max_pool, pyg.global_add_pool)]
    ours = Subgraph(Topology(batch, PLAIN)).pool(x, ["mean", "max", "sum", "logsum"])
    assert_same_with_gradients(ours, torch.cat([*theirs, theirs[2].asinh()], 1), [x])


@given(schema=schemas, seed=seeds, edges=st.sampled_from([None, None, 0]))
def test_the_fast_mixture_equals_stock_layers_mixed_by_the_general_path(schema, seed, edges):
    torch.manual_seed(seed)
    fast = network(schema, norm="layer", virtual_node=True, readout="mean,sum", head_width=0, gate_noise=0)
    stock, batch = with_stock_layers(fast, edges=bool(schema.edges.columns)), random_batch(schema, edges=edges)
    assert_close(fast(batch), stock(batch), atol=1e-4, rtol=1e-4)
    for model in (fast, stock):
        model.losses(batch, Clock(1, 2))["loss"].backward()
    # The stock copy has other names for the same tensors, so pair them by value.
    twins = {tuple(p.flatten().tolist()): [] for p in stock.parameters()}
    for twin in stock.parameters():
        twins[tuple(twin.flatten().tolist())].append(twin)
    for name, parameter in fast.named_parameters():
        grads = [twin.grad for twin in twins[tuple(parameter.flatten().tolist())]]
        assert any(torch.allclose(parameter.grad, grad, atol=1e-4, rtol=1e-3) for grad in grads), name
