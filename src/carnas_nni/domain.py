"""What the training graphs looked like, to flag inputs on which a prediction is a guess."""

from collections.abc import Mapping

import numpy as np
import torch
from pydantic import Field
from rdkit.Chem import GetPeriodicTable
from torch import Tensor

from carnas_nni.data.graphs import Graphs
from carnas_nni.schema import Frozen, Schema

_ATOM_COLUMNS = (
    "element",
    "degree",
    "charge",
    "hydrogen count",
    "radical",
    "hybridisation",
    "aromaticity",
    "ring",
)
_BOND_COLUMNS = ("bond type", "bond stereo", "conjugation")
# Labels often pile up at an assay's limit, and a sound prediction then falls a little past it.
_LEEWAY = 0.05


def _codes_seen(features: Tensor | None) -> tuple[tuple[int, ...], ...]:
    if features is None or features.is_floating_point():
        return ()
    return tuple(tuple(column.unique().tolist()) for column in features.T)


class Domain(Frozen):
    """The sizes, integer codes, float ranges and, for regression, label ranges that occurred in training."""

    molecules: bool
    most_nodes: int
    fewest_nodes: int = 1
    node_codes: tuple[tuple[int, ...], ...]
    edge_codes: tuple[tuple[int, ...], ...]
    node_ranges: tuple[tuple[float, float], ...]
    label_ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)

    @classmethod
    def of(cls, graphs: Graphs, schema: Schema) -> "Domain":
        floats = graphs.x.unbind(1) if graphs.x.is_floating_point() else ()
        labels = {}
        if schema.task.kind == "regression" and graphs.y is not None:
            labels = dict(zip(schema.task.names, graphs.y.numpy().T, strict=True))
        return cls(
            molecules=schema.featuriser is not None,
            most_nodes=int(graphs.node_counts.max()),
            fewest_nodes=int(graphs.node_counts.min()),
            node_codes=_codes_seen(graphs.x),
            edge_codes=_codes_seen(graphs.edge_attr),
            node_ranges=tuple((float(column.min()), float(column.max())) for column in floats),
            label_ranges={
                name: (float(np.nanmin(y)), float(np.nanmax(y))) for name, y in labels.items() if np.isfinite(y).any()
            },
        )

    def _name(self, of_nodes: bool, column: int, code: int) -> str:
        if not self.molecules:
            return f"value {code} in {'node' if of_nodes else 'edge'} column {column}"
        if of_nodes and column == 0 and code < 118:
            return f"element {GetPeriodicTable().GetElementSymbol(code + 1)}"
        return (_ATOM_COLUMNS if of_nodes else _BOND_COLUMNS)[column]

    def flags(self, graphs: Graphs, predicted: Mapping[str, np.ndarray] | None = None) -> list[str]:
        """For each graph, how it is unlike the training data, or an empty string. `predicted` is by target."""
        reasons: list[dict[str, None]] = [{} for _ in range(len(graphs))]
        node_graph, edge_graph = (torch.repeat_interleave(n) for n in (graphs.node_counts, graphs.edge_counts))
        coded = (
            (True, graphs.x, node_graph, self.node_codes),
            (False, graphs.edge_attr, edge_graph, self.edge_codes),
        )
        for of_nodes, features, owner, seen in coded:
            for column, codes in enumerate(seen):
                assert features is not None
                new = ~torch.isin(features[:, column], torch.tensor(codes, dtype=torch.long))
                for graph, code in zip(owner[new].tolist(), features[new, column].tolist(), strict=True):
                    reasons[graph][f"unseen {self._name(of_nodes, column, code)}"] = None
        for column, (low, high) in enumerate(self.node_ranges):
            far = (graphs.x[:, column] - (low + high) / 2).abs() > high - low + 1e-6
            for graph in node_graph[far].unique().tolist():
                reasons[graph][f"node column {column} far outside the training range"] = None
        unit = "atoms" if self.molecules else "nodes"
        for graph in (graphs.node_counts > self.most_nodes).nonzero().flatten().tolist():
            reasons[graph][f"larger than any in training ({self.most_nodes} {unit})"] = None
        for graph in (graphs.node_counts < self.fewest_nodes).nonzero().flatten().tolist():
            reasons[graph][f"smaller than any in training ({self.fewest_nodes} {unit})"] = None
        for name, values in (predicted or {}).items():
            low, high = self.label_ranges.get(name, (-np.inf, np.inf))
            slack = _LEEWAY * (high - low)
            for graph in np.flatnonzero((values < low - slack) | (values > high + slack)):
                reasons[graph][f"predicted {name} outside the training labels ({low:.4g} to {high:.4g})"] = None
        return ["; ".join(found) for found in reasons]
