"""Edge scores with one entry per undirected edge."""

from dataclasses import dataclass

import numpy as np

from carnas_nni.data.graphs import Graphs
from carnas_nni.model import Inspection


@dataclass(frozen=True, eq=False)
class Bonds:
    """The B undirected edges of G graphs, in the order and direction in which each is first stored.

    Attributes:
        ptr: `[G + 1]`, where each graph's entries start.
        ends: `[B, 2]`, nodes counted from 0 within each graph.
        first: `[B]`, the position of each among the directed edges.
        marked: `[B]` bool, the edges known to be causal, if the data marks them.
    """

    ptr: np.ndarray
    ends: np.ndarray
    first: np.ndarray
    score: np.ndarray
    causal: np.ndarray
    marked: np.ndarray | None

    @classmethod
    def of(cls, graphs: Graphs, seen: Inspection) -> "Bonds":
        assert seen.edge_score is not None and seen.causal is not None
        ends = graphs.edge_index.numpy().T
        offsets = graphs.node_ptr[:-1].repeat_interleave(graphs.edge_counts).numpy()
        keys = (ends.min(1) + offsets) * len(graphs.x) + ends.max(1)
        first = np.sort(np.unique(keys, return_index=True)[1])
        marked = None if graphs.edge_truth is None else graphs.edge_truth.numpy()[first]
        ptr = np.searchsorted(first, graphs.edge_ptr.numpy())
        return cls(ptr, ends[first], first, seen.edge_score[first], seen.causal[first], marked)

    def span(self, graph: int) -> slice:
        return slice(self.ptr[graph], self.ptr[graph + 1])
