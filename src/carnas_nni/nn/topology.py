"""What every part of a network needs to know about a batch, worked out once."""

from functools import cached_property

import torch
from torch import Tensor
from torch_geometric.data import Data

from carnas_nni.nn.features import Rows, distinct
from carnas_nni.nn.sparse import Groups, Pattern
from carnas_nni.schema import Schema


class Topology:
    """The structure of a PyG batch (or single graph) of G graphs, N nodes and E directed edges.

    A batch may carry `edge_mask` `[E]`, which then scales every message in every part of the network.

    Attributes:
        nodes: The raw node features.
        edges: The raw edge features, if the data has any.
    """

    def __init__(self, data: Data, schema: Schema) -> None:
        self.source, self.target = data.edge_index.contiguous()
        device = self.source.device
        self.num_nodes: int = data.num_nodes if data.batch is None else len(data.batch)
        self.num_edges = len(self.source)
        self.own = torch.arange(self.num_nodes, device=device)
        self.batch: Tensor = torch.zeros_like(self.own) if data.batch is None else data.batch
        self.num_graphs: int = len(data.ptr) - 1 if "ptr" in data else int(self.batch[-1]) + 1
        self.edge_mask: Tensor | None = data.get("edge_mask")
        self.nodes = distinct(data.x, self.num_nodes, schema.nodes, device)
        self.edges = distinct(data.edge_attr, self.num_edges, schema.edges, device) if schema.edges.columns else None
        self._each_node = Groups(self.own, self.num_nodes, ordered=True)
        self._receivers = torch.cat([self.target, self.own, *([] if self.edges is None else [self.target])])
        self._by_receiver = Groups(self._receivers, self.num_nodes)
        self._messages: dict[bool, Pattern] = {}

    def messages(self, nodes: Rows) -> Pattern:
        """Into each node: from its neighbours (E entries), itself (N) and its edges' features (E, if any).

        The columns are the rows of `nodes.table`, followed by those of the edges' table.
        """
        shared = nodes.index is not None
        if shared not in self._messages:
            own, columns = self.own if nodes.index is None else nodes.index, len(nodes.table)
            column = [own.index_select(0, self.source), own]
            if self.edges is not None:
                table, index = self.edges
                column.append(columns + (torch.arange(len(table), device=own.device) if index is None else index))
                columns += len(table)
            self._messages[shared] = Pattern(self._receivers, torch.cat(column), self._by_receiver, columns)
        return self._messages[shared]

    @cached_property
    def kinds(self) -> Pattern:
        """Into each node from its row of `nodes.table` (N entries), where nodes share rows."""
        assert self.nodes.index is not None
        return Pattern(self.own, self.nodes.index, self._each_node, len(self.nodes.table))

    @cached_property
    def pooling(self) -> Pattern:
        """Into each graph from its nodes (N entries)."""
        return Pattern(self.batch, self.own, Groups(self.batch, self.num_graphs, ordered=True), self._each_node)

    @cached_property
    def broadcast(self) -> Pattern:
        """Into each node from its graph (N entries)."""
        return Pattern(self.own, self.batch, self._each_node, self.pooling.rows)

    @cached_property
    def edge_batch(self) -> Tensor:
        """`[E]`, the graph of each edge."""
        return self.batch.index_select(0, self.source)

    @cached_property
    def pairs(self) -> tuple[Tensor, Tensor]:
        """An order of the edges in which those between the same two nodes are adjacent, and their pair's number.

        Both are `[E]`. Pairs are numbered from 0 without gaps.
        """
        low, high = torch.minimum(self.source, self.target), torch.maximum(self.source, self.target)
        keys, order = (low * self.num_nodes + high).sort(stable=True)
        return order, torch.empty_like(order).scatter_(0, order, (keys.diff(prepend=keys[:1]) > 0).cumsum(0))

    def logistic_noise(self) -> Tensor:
        """`[E]`, one draw for both directions of an edge. Added to a logit, it makes a relaxed Bernoulli sample."""
        return torch.rand(self.num_edges, device=self.own.device).logit(1e-6).index_select(0, self.pairs[1])

    def into_nodes(self, values: Tensor) -> Tensor:
        """`[E]` to `[N]`: the sum over each node's incoming edges."""
        return values.new_zeros(self.num_nodes).index_add_(0, self.target, values)

    def into_graphs(self, values: Tensor) -> Tensor:
        """`[N]` to `[G]`: the sum over each graph's nodes."""
        return values.new_zeros(self.num_graphs).index_add_(0, self.batch, values)
