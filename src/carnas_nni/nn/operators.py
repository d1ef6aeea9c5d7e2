"""The six candidate operators. Each equals PyG's layer of the same name, with `x_j + e_ji` as the message.

An operator is a short list of sparse-times-dense terms. That makes a per-graph mixture cheap: all terms of
all operators are weighted and summed in one step.
"""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from carnas_nni.nn.features import Rows
from carnas_nni.nn.sparse import Pattern
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.terms import Term, weighted_sum


class Messages:
    """The input of a layer: node states, embedded edge features (or `None`), and where they flow."""

    def __init__(self, subgraph: Subgraph, nodes: Rows, edges: Rows | None) -> None:
        self.subgraph, self.topology, self.nodes, self.edges = subgraph, subgraph.topology, nodes, edges

    @cached_property
    def table(self) -> Tensor:
        """The node rows, then the edge rows: all that a message can be made of."""
        return self.nodes.table if self.edges is None else torch.cat([self.nodes.table, self.edges.table])

    def flow(self, neighbour: Tensor, own: Tensor | None = None, edges: bool = True) -> tuple[Pattern, Tensor]:
        """The sparse matrix that takes `table` to `own_i x_i + sum_j neighbour_ji (x_j + e_ji)`."""
        values = [neighbour, torch.zeros_like(self.subgraph.ones) if own is None else own]
        if self.edges is not None:
            values.append(neighbour if edges else torch.zeros_like(neighbour))
        return self.topology.messages(self.nodes), torch.cat(values)

    def gather(self, lin: nn.Linear, neighbour: Tensor, own: Tensor | None = None, edges: bool = True) -> Term:
        """`lin` of what `flow` gives."""
        return Term(self.table, lin.weight, *self.flow(neighbour, own, edges))

    def keep(self, lin: nn.Linear) -> Term:
        """`lin(x_i)`."""
        if self.nodes.index is None:
            return Term(self.nodes.table, lin.weight)
        return Term(self.nodes.table, lin.weight, self.topology.kinds, self.subgraph.ones)


class Operator(nn.Module):
    """Maps `Messages` to `[N, width]`: the sum of `terms`, plus `bias`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lin = nn.Linear(width, width, bias=False)
        self.bias = nn.Parameter(torch.zeros(width))

    def terms(self, messages: Messages) -> list[Term]:
        raise NotImplementedError

    def forward(self, messages: Messages) -> Tensor:
        return weighted_sum([self.terms(messages)]).add_(self.bias)


class GCN(Operator):
    """`W (x_i / d_i + sum_j m_ji / sqrt(d_i d_j))`, with d the in-degree plus one."""

    def terms(self, messages: Messages) -> list[Term]:
        return [messages.gather(self.lin, *messages.subgraph.gcn_weights)]


class GAT(Operator):
    """`sum_j a_ji W x_j` over the neighbours and i, one head. As in PyG, edge features enter the attention."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.attention = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3, width)))  # source, target, edge

    def terms(self, messages: Messages) -> list[Term]:
        graph, subgraph, nodes, edges = messages.topology, messages.subgraph, messages.nodes, messages.edges
        ends = (self.attention[:2] @ self.lin.weight) @ nodes.table.T
        source, target = ends if nodes.index is None else ends.index_select(1, nodes.index)
        logits = source.index_select(0, graph.source) + target.index_select(0, graph.target)
        if edges is not None:
            bond = edges.table @ self.attention[2]
            logits = logits + (bond if edges.index is None else bond.index_select(0, edges.index))
        logits = leaky_relu(logits, 0.2).masked_fill(subgraph.proper == 0, -torch.inf)
        loop = leaky_relu(source + target, 0.2)
        top = loop.detach().scatter_reduce(0, graph.target, logits.detach(), "amax")
        neighbour, own = (logits - top.index_select(0, graph.target)).exp(), (loop - top).exp()
        total = graph.into_nodes(neighbour) + own
        neighbour = neighbour * subgraph.gate / total.index_select(0, graph.target)
        return [messages.gather(self.lin, neighbour, own / total, edges=False)]


class GIN(Operator):
    """`W2 relu(W1 (x_i + sum_j m_ji) + b1)`."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.hidden_bias = nn.Parameter(torch.zeros(width))
        self.out = nn.Linear(width, width, bias=False)

    def terms(self, messages: Messages) -> list[Term]:
        subgraph = messages.subgraph
        summed = weighted_sum([[messages.gather(self.lin, subgraph.gate, subgraph.ones)]])
        return [Term(summed.add_(self.hidden_bias).relu_(), self.out.weight)]


class GraphConv(Operator):
    """`W_root x_i + W sum_j m_ji`."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.root = nn.Linear(width, width, bias=False)

    def neighbour_weights(self, subgraph: Subgraph) -> Tensor:
        return subgraph.gate

    def terms(self, messages: Messages) -> list[Term]:
        neighbours = messages.gather(self.lin, self.neighbour_weights(messages.subgraph))
        return [neighbours, messages.keep(self.root)]


class SAGE(GraphConv):
    """`W_root x_i + W mean_j m_ji`."""

    def neighbour_weights(self, subgraph: Subgraph) -> Tensor:
        return subgraph.mean_weights


class MLP(Operator):
    """`W x_i`: no messages. The backbone's normalisation and ReLU follow, as for every operator."""

    def terms(self, messages: Messages) -> list[Term]:
        return [messages.keep(self.lin)]


OPERATORS: dict[str, type[Operator]] = {
    "gcn": GCN,
    "gat": GAT,
    "gin": GIN,
    "sage": SAGE,
    "graphconv": GraphConv,
    "mlp": MLP,
}
