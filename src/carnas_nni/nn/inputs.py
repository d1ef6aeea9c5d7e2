"""The first state of each node."""

from collections.abc import Sequence

import torch
from torch import nn

from carnas_nni.nn.features import Embed, Rows
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.schema import Features

# Stored small and used at this gain, the degree vectors learn faster under Adam than the features' weights do.
_GAIN = 10.0


class NodeInput(Embed):
    """The embedded features, plus a vector for the in-degree and one for the out-degree.

    Args:
        degrees: All degrees from this one up share a vector, so that the hubs of a larger graph are nothing new.
            0 leaves degrees out.
    """

    def __init__(self, features: Features, width: int, degrees: int) -> None:
        super().__init__(features, width)
        self.cap = degrees
        self.by_degree = nn.Parameter(torch.randn(2 * (degrees + 1), width) * 0.025) if degrees else None

    def states(self, subgraph: Subgraph) -> Rows:
        rows: Rows = self(subgraph.topology.nodes)
        if self.by_degree is None:
            return rows
        # One-hot for whole numbers, and in between for the degrees under an explainer's mask.
        steps = torch.arange(self.cap + 1, device=rows.table.device)
        distance = subgraph.degrees.clamp(max=self.cap).unsqueeze(2) - steps
        hot = (1 - distance.abs()).relu().flatten(1).to(rows.table.dtype)
        own = rows.table if rows.index is None else rows.table.index_select(0, rows.index)
        return Rows(torch.addmm(own, hot, self.by_degree, alpha=_GAIN))

    def states_of_parts(self, parts: Sequence[Subgraph]) -> list[Rows]:
        """`states` for parts of one batch, worked out once unless a cut gives them degrees of their own."""
        if self.by_degree is not None and any(part.is_cut for part in parts):
            return [self.states(part) for part in parts]
        return [self.states(parts[0])] * len(parts)
