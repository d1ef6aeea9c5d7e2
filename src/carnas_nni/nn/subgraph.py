"""A weighted part of a batch, and the cut that finds one (eq. 6)."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from carnas_nni.nn.sparse import product, segment_max
from carnas_nni.nn.topology import Topology

# Logits this close to the cut tie with it. Symmetric edges differ by rounding alone, about 1e-6.
TIE_TOLERANCE = 1e-4


class Subgraph:
    """The batch with weights on its edges and nodes. Nothing is removed, so no shape depends on the data.

    Args:
        present: `[E]`, 1 for the edges that exist and count towards degrees, else 0. Default: all.
        gate: `[E]`, scales each message after any normalisation. Default: 1.
        node_weight: `[N]`, each node's weight in a readout. Default: 1.
    """

    def __init__(
        self,
        topology: Topology,
        present: Tensor | None = None,
        gate: Tensor | None = None,
        node_weight: Tensor | None = None,
    ) -> None:
        self.topology, self.node_weight, self.is_cut = topology, node_weight, present is not None
        self.ones = torch.ones(topology.num_nodes, device=topology.own.device)
        self.present = self.ones.new_ones(topology.num_edges) if present is None else present
        self.gate = self.present if gate is None else self.present * gate
        if topology.edge_mask is not None:
            self.gate = self.gate * topology.edge_mask

    @cached_property
    def degrees(self) -> Tensor:
        """`[N, 2]`, the in- and out-degree. An explainer's mask lowers them; a gate does not."""
        graph = self.topology
        weight = self.present if graph.edge_mask is None else self.present * graph.edge_mask
        outgoing = weight.new_zeros(graph.num_nodes).index_add_(0, graph.source, weight)
        return torch.stack([graph.into_nodes(weight), outgoing], 1)

    @cached_property
    def proper(self) -> Tensor:
        """`[E]`, like `present` but 0 for self-loops, which GCN and GAT replace with their own."""
        return self.present * (self.topology.source != self.topology.target)

    @cached_property
    def mean_weights(self) -> Tensor:
        """`[E]`, the gate over the target's degree."""
        degree = self.topology.into_nodes(self.present).clamp(min=1)
        return self.gate / degree.index_select(0, self.topology.target)

    @cached_property
    def gcn_weights(self) -> tuple[Tensor, Tensor]:
        """GCN's symmetric normalisation, for the edges `[E]` and the added self-loops `[N]`."""
        graph = self.topology
        root = (graph.into_nodes(self.proper) + 1).rsqrt()
        ends = root.index_select(0, graph.source) * root.index_select(0, graph.target)
        return self.gate * self.proper * ends, root.square()

    @cached_property
    def _shares(self) -> Tensor:
        weight = self.ones if self.node_weight is None else self.node_weight
        return weight / self.topology.into_graphs(weight).clamp(min=1e-3).index_select(0, self.topology.batch)

    def pool(self, x: Tensor, readout: Sequence[str]) -> Tensor:
        """`[N, width]` to `[G, len(readout) * width]`. A graph with no node in this part pools to zero.

        `logsum` is the sum's asinh: it counts, as a fingerprint does, but grows only with the logarithm of the size.
        """
        pattern, weight = self.topology.pooling, self.node_weight
        pooled = []
        for kind in readout:
            if kind == "max":
                pooled.append(segment_max(x if weight is None else x * weight.unsqueeze(1), pattern.rows))
            else:
                values = self._shares if kind == "mean" else self.ones if weight is None else weight
                summed = product(pattern, values, x)
                pooled.append(summed.asinh() if kind == "logsum" else summed)
        return torch.cat(pooled, dim=1)


def node_weights(topology: Topology, edge_weight: Tensor, isolated: float) -> Tensor:
    """`[N]`, the largest weight among each node's edges, or `isolated` for a node that has none."""
    ends = torch.cat([topology.source, topology.target])
    start = edge_weight.new_full((topology.num_nodes,), isolated)
    return start.scatter_reduce(0, ends, edge_weight.repeat(2), "amax", include_self=False)


def top_share(topology: Topology, logits: Tensor, share: float) -> Tensor:
    """`[E]` bool: in each graph the `ceil(share * edges)` highest edges, and all that tie with the last."""
    logits, graph = logits.detach(), topology.edge_batch
    descending, order = logits.sort(descending=True)
    ranked = descending.index_select(0, graph.index_select(0, order).argsort(stable=True))
    counts = graph.new_zeros(topology.num_graphs).index_add(0, graph, torch.ones_like(graph))
    kept = (counts.double() * share - 1e-9).ceil().long().clamp(min=1)
    cut = ranked.index_select(0, (counts.cumsum(0) - counts + kept - 1).index_select(0, graph))
    return logits >= cut - TIE_TOLERANCE * (1 + cut.abs())


def split(topology: Topology, score: Tensor, causal: Tensor, gate_nodes: bool = False) -> tuple[Subgraph, Subgraph]:
    """The causal part with messages weighted by `score`, and the rest by `1 - score`.

    The cut has no gradient, so these weights are what trains the scorer. A part holds the nodes that its
    edges touch. Nodes without any edge belong to the causal part, so that an ion is not an empty graph.

    Args:
        gate_nodes: Also weight each node in a readout, by its best edge in that part.
    """

    def part(present: Tensor, gate: Tensor, isolated: float) -> Subgraph:
        nodes = node_weights(topology, present * gate if gate_nodes else present, isolated)
        return Subgraph(topology, present, gate, nodes)

    kept = causal.to(score.dtype)
    return part(kept, score, isolated=1), part(1 - kept, 1 - score, isolated=0)


def soft_part(topology: Topology, score: Tensor, isolated: float) -> Subgraph:
    """All edges and nodes, weighted by `score`, so that every edge gets a gradient."""
    return Subgraph(topology, None, score, node_weights(topology, score, isolated))
