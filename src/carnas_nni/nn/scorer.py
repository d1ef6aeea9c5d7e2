"""Scoring an edge from its two ends (eq. 5)."""

import torch
from torch import Tensor, nn

from carnas_nni.nn.sparse import Term, sum_of
from carnas_nni.nn.topology import Topology


class EdgeMLP(nn.Module):
    """`MLP([z_source, z_target])` with one hidden layer, averaged over the edges between the same two nodes.

    The first layer is applied to the nodes and then summed per edge, which is the same map for less work.
    """

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, 2 * hidden)
        self.out = nn.Linear(hidden, 1)

    def forward(self, z: Tensor, topology: Topology) -> Tensor:
        """Node states `[N, width]` to edge logits `[E]`."""
        halves = self.ends(z).view(2 * len(z), -1)
        hidden = sum_of(Term(topology.ends, z.new_ones(2 * topology.num_edges), halves)).relu_()
        logits, pair = hidden @ self.out.weight[0] + self.out.bias, topology.pair
        sums = torch.zeros_like(logits).index_add(0, pair, logits)
        counts = torch.zeros_like(logits).index_add(0, pair, torch.ones_like(logits))
        return sums.index_select(0, pair) / counts.index_select(0, pair)


def with_noise(logits: Tensor, topology: Topology, scale: float) -> Tensor:
    """Add logistic noise, one draw for both directions of an edge. Its sigmoid is a relaxed Bernoulli sample."""
    return logits + scale * torch.rand_like(logits).logit(1e-6).index_select(0, topology.pair)
