"""Our networks again with stock PyG layers and nothing shared: the reference for tests and for the speed benchmark."""

import copy

import torch
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import remove_self_loops, scatter

from carnas_nni.nn.features import Rows
from carnas_nni.nn.operators import OPERATORS, Messages, Operator


def _every_row(rows: Rows) -> Tensor:
    return rows.table if rows.index is None else rows.table[rows.index]


def _layer(name: str, ours: Operator, edges: bool) -> nn.Module:
    """PyG's layer `name`, holding the very parameters of `ours`."""
    width = len(ours.bias)
    if name == "gcn":
        conv = pyg.GCNConv(width, width)
        conv.lin.weight, conv.bias = ours.lin.weight, ours.bias
    elif name == "gat":
        conv = pyg.GATConv(width, width, edge_dim=width if edges else None, fill_value=0.0)
        conv.lin.weight, conv.bias = ours.lin.weight, ours.bias
        del conv.att_src, conv.att_dst, conv.att_edge  # `Stock.forward` points them at the rows of ours
        if edges:
            conv.lin_edge = nn.Identity()
    elif name == "gin":
        conv = pyg.GINConv(nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)))
        conv.nn[0].weight, conv.nn[0].bias = ours.lin.weight, ours.hidden_bias
        conv.nn[2].weight, conv.nn[2].bias = ours.out.weight, ours.bias
    elif name == "sage":
        conv = pyg.SAGEConv(width, width)
        conv.lin_l.weight, conv.lin_l.bias, conv.lin_r.weight = ours.lin.weight, ours.bias, ours.root.weight
    elif name == "graphconv":
        conv = pyg.GraphConv(width, width)
        conv.lin_rel.weight, conv.lin_rel.bias, conv.lin_root.weight = ours.lin.weight, ours.bias, ours.root.weight
    else:
        conv = nn.Linear(width, width)
        conv.weight, conv.bias = ours.lin.weight, ours.bias
    return conv


class Stock(nn.Module):
    """Computes what the operator `ours` computes on a whole graph, by PyG's layer."""

    def __init__(self, ours: Operator, edges: bool) -> None:
        super().__init__()
        self.name = next(name for name, kind in OPERATORS.items() if type(ours) is kind)
        self.conv, self.attention = _layer(self.name, ours, edges), getattr(ours, "attention", None)

    def forward(self, messages: Messages) -> Tensor:
        edge_index = torch.stack([messages.topology.source, messages.topology.target])
        x, e = _every_row(messages.nodes), None if messages.edges is None else _every_row(messages.edges)
        if self.name == "mlp":
            return self.conv(x)
        if self.name == "gat":
            self.conv.att_src, self.conv.att_dst, self.conv.att_edge = self.attention[:, None, None]
            return self.conv(x, edge_index, e)
        if e is None:
            return self.conv(x, edge_index)
        # The other layers take no edge features. GCN is linear in them, and the rest get a source for each edge.
        if self.name == "gcn":
            proper, e = remove_self_loops(edge_index, e)
            norm = gcn_norm(proper, num_nodes=len(x))[1][: len(e), None]
            return self.conv(x, edge_index) + self.conv.lin(scatter(norm * e, proper[1], dim_size=len(x)))
        own_source = torch.stack([torch.arange(len(e)), edge_index[1]])
        return self.conv((x[edge_index[0]] + e, x), own_source)


def with_stock_layers(network: nn.Module, edges: bool) -> nn.Module:
    """A copy of `network` in which each operator is a `Stock`, so that mixtures take the general path."""
    network = copy.deepcopy(network)
    for module in list(network.modules()):
        for name, child in module.named_children():
            if isinstance(child, Operator):
                setattr(module, name, Stock(child, edges))
    return network
