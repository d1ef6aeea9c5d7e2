"""Many graphs as a few packed tensors, from which batches are cut by index."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Batch


def pointers(counts: Tensor) -> Tensor:
    """Running sums from 0: `[2, 3]` gives `[0, 2, 5]`."""
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)])


def _ranges(ptr: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    """The positions inside the ranges `index` of `ptr`, and the pointers of those ranges once joined."""
    starts = ptr[index]
    counts = ptr[index + 1] - starts
    joined = pointers(counts)
    return torch.arange(int(joined[-1])) + (starts - joined[:-1]).repeat_interleave(counts), joined


@dataclass(frozen=True, eq=False)
class Graphs:
    """G graphs with N nodes and E directed edges in all. An undirected edge is stored both ways.

    Attributes:
        x: `[N, F]`, int64 codes or float32. F may be 0.
        edge_index: `[2, E]`, int64, with nodes counted from 0 within each graph.
        node_ptr: `[G + 1]`, where each graph's nodes start. Every graph has a node.
        edge_ptr: `[G + 1]`, where each graph's edges start.
        edge_attr: `[E, F]`, int64 codes or float32.
        y: `[G, targets]`, float32, NaN where missing. Classes are numbers from 0.
        edge_truth: `[E]`, bool, the edges known to be causal. Only for scoring: never part of a batch.
    """

    x: Tensor
    edge_index: Tensor
    node_ptr: Tensor
    edge_ptr: Tensor
    edge_attr: Tensor | None = None
    y: Tensor | None = None
    edge_truth: Tensor | None = None

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def node_counts(self) -> Tensor:
        return self.node_ptr.diff()

    @property
    def edge_counts(self) -> Tensor:
        return self.edge_ptr.diff()

    def subset(self, index: Tensor) -> "Graphs":
        """The graphs with the numbers `index`, in that order."""
        nodes, node_ptr = _ranges(self.node_ptr, index)
        edges, edge_ptr = _ranges(self.edge_ptr, index)
        return Graphs(
            x=self.x.index_select(0, nodes),
            edge_index=self.edge_index[:, edges],
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            edge_attr=None if self.edge_attr is None else self.edge_attr.index_select(0, edges),
            y=None if self.y is None else self.y[index],
            edge_truth=None if self.edge_truth is None else self.edge_truth[edges],
        )

    def batch(self) -> Batch:
        """All the graphs as one PyG batch, with nodes and edges in the stored order."""
        return Batch(
            x=self.x,
            edge_index=self.edge_index + self.node_ptr[:-1].repeat_interleave(self.edge_counts),
            edge_attr=self.edge_attr,
            y=self.y,
            batch=torch.repeat_interleave(self.node_counts),
            ptr=self.node_ptr,
        )

    def chunks(self, size: int = 12_000) -> Iterator["Graphs"]:
        """Consecutive runs of graphs with about `size` nodes plus edges each, so that memory stays flat."""
        starts = (self.node_ptr + self.edge_ptr)[:-1] // size
        lengths = starts.unique_consecutive(return_counts=True)[1].tolist()
        if lengths:
            yield from map(self.subset, torch.arange(len(self)).split(lengths))


def concatenate(pieces: Sequence[Graphs]) -> Graphs:
    """The graphs of all `pieces`, in order. They must have the same columns."""

    def join(name: str) -> Tensor | None:
        return None if getattr(pieces[0], name) is None else torch.cat([getattr(p, name) for p in pieces])

    return Graphs(
        x=torch.cat([piece.x for piece in pieces]),
        edge_index=torch.cat([piece.edge_index for piece in pieces], dim=1),
        node_ptr=pointers(torch.cat([piece.node_counts for piece in pieces])),
        edge_ptr=pointers(torch.cat([piece.edge_counts for piece in pieces])),
        edge_attr=join("edge_attr"),
        y=join("y"),
        edge_truth=join("edge_truth"),
    )


def both_ways(pairs: Tensor) -> Tensor:
    """`[2, 2B]` from `[B, 2]`: edges 2k and 2k + 1 are the two directions of pair k."""
    return torch.stack([pairs.flatten(), pairs.flip(1).flatten()])


@dataclass(frozen=True, eq=False)
class Loader:
    """Batches of `graphs`, as even in size as can be. Shuffling draws on torch's global generator."""

    graphs: Graphs
    batch_size: int
    shuffle: bool = False

    def __len__(self) -> int:
        return -(-len(self.graphs) // self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = torch.randperm(len(self.graphs)) if self.shuffle else torch.arange(len(self.graphs))
        for index in order.tensor_split(len(self)):
            yield self.graphs.subset(index).batch()
