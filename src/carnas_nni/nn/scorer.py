"""Scoring an edge from its two ends (eq. 5)."""

import torch
from torch import Tensor, nn

from carnas_nni.nn.sparse import Groups, Pattern, product
from carnas_nni.nn.topology import Topology


class EdgeMLP(nn.Module):
    """`MLP([z_source, z_target])` with one hidden layer. The edges between two nodes get one score.

    The first layer is applied to the nodes and then summed per edge, which is the same map for less work.

    Args:
        bonds: Every edge is stored exactly once each way, as in a molecule. Then both ends share their
            weights and each bond is scored once. Otherwise the directions are scored apart and averaged.
    """

    def __init__(self, width: int, hidden: int, bonds: bool) -> None:
        super().__init__()
        self.bonds = bonds
        self.ends = nn.Linear(width, hidden if bonds else 2 * hidden)
        self.out = nn.Linear(hidden, 1)

    def _logits(self, table: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """The output layer on `table[first] + table[second]`."""
        row = torch.arange(2 * len(first), device=table.device) // 2
        ends = Pattern(row, torch.stack([first, second], 1).flatten(), Groups(row, len(first), True), len(table))
        return product(ends, table.new_ones(len(row)), table).relu_() @ self.out.weight[0] + self.out.bias

    def forward(self, z: Tensor, topology: Topology) -> Tensor:
        """Node states `[N, width]` to edge logits `[E]`."""
        (order, pair), source, target = topology.pairs, topology.source, topology.target
        if self.bonds:
            return self._logits(self.ends(z), source[order[::2]], target[order[::2]]).index_select(0, pair)
        logits = self._logits(self.ends(z).view(2 * len(z), -1), 2 * source, 2 * target + 1)
        sums = torch.zeros_like(logits).index_add_(0, pair, logits)
        counts = torch.zeros_like(logits).index_add_(0, pair, torch.ones_like(logits))
        return sums.index_select(0, pair) / counts.index_select(0, pair)
