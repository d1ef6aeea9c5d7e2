"""Gathering `Findings` from a stream of explained chunks."""

from dataclasses import dataclass

import numpy as np

from carnas_nni.data.inputs import Chunk
from carnas_nni.errors import DataError
from carnas_nni.explaining.bonds import Bonds
from carnas_nni.explaining.classes import Target
from carnas_nni.explaining.findings import Findings, Group, Picture
from carnas_nni.explaining.tally import Tally, node_codes
from carnas_nni.model import Inspection, Model

_FRAGMENTS, _GROUPS, _SAMPLE = 4, 8, 300


@dataclass(frozen=True, eq=False)
class Explained:
    """A chunk with at least one graph, and what the networks say about it."""

    chunk: Chunk
    seen: Inspection
    bonds: Bonds | None

    @classmethod
    def of(cls, model: Model, chunk: Chunk) -> "Explained":
        seen = model.inspect(chunk.graphs)
        if not (finite := np.isfinite(seen.prediction).all(1)).all():
            raise DataError(f"Row {chunk.rows[finite.argmin()]}: the prediction is not finite. Check its features.")
        return cls(chunk, seen, None if seen.edge_score is None else Bonds.of(chunk.graphs, seen))

    def picture(self, graph: int, title: str, caption: str) -> Picture:
        assert self.bonds is not None
        chunk, bonds, span = self.chunk, self.bonds, self.bonds.span(graph)
        start, stop = chunk.graphs.node_ptr[graph : graph + 2].tolist()
        return Picture(
            row=chunk.rows[graph],
            nodes=stop - start,
            edges=bonds.ends[span].tolist(),
            smiles=chunk.smiles[graph] if chunk.smiles else None,
            labels=node_codes(chunk.graphs)[start:stop].flatten().tolist(),
            scores=bonds.score[span].round(6).tolist(),
            causal=bonds.causal[span].tolist(),
            marked=() if bonds.marked is None else bonds.marked[span].tolist(),
            title=title,
            caption=caption,
        )


class Survey:
    """Per class, the moments of the operator weights and the counts of fragments."""

    def __init__(self, model: Model, target: Target) -> None:
        self.model, self.target = model, target
        self.tally = Tally(target.classes, model.schema.featuriser is not None)
        self.pictures: list[Picture] = []
        self._graphs, self._has_edge_scores = 0, False
        self._sizes = np.zeros(len(target.classes), dtype=int)
        self._sums = {k: np.zeros((2, len(self._sizes), len(ops))) for k, ops in model.choices.items()}
        self._sample: dict[str, list[list[float]]] = {layer: [] for layer in self._sums}

    def add(self, explained: Explained, classes: np.ndarray) -> None:
        """Count the graphs of a chunk. `classes` `[G]` is -1 for a graph of unknown class."""
        known = classes >= 0
        self._graphs += len(classes)
        np.add.at(self._sizes, classes[known], 1)
        for layer, weights in explained.seen.architecture.items():
            np.add.at(self._sums[layer][0], classes[known], weights[known])
            np.add.at(self._sums[layer][1], classes[known], weights[known] ** 2)
            self._sample[layer] += weights[: _SAMPLE - len(self._sample[layer])].round(4).tolist()
        if explained.bonds is not None:
            self._has_edge_scores = True
            self.tally.add(explained.chunk, explained.bonds, classes)

    def _group(self, number: int) -> Group:
        size = int(self._sizes[number])
        moments = {layer: sums[:, number] / size for layer, sums in self._sums.items()}
        return Group(
            name=self.target.classes[number],
            graphs=size,
            mean={layer: m[0].tolist() for layer, m in moments.items()},
            std={layer: np.sqrt((m[1] - m[0] ** 2).clip(0)).tolist() for layer, m in moments.items()},
            fragments=self.tally.typical(number, _FRAGMENTS),
        )

    def findings(self) -> Findings:
        """What was counted so far. Of many classes, only the largest are kept."""
        largest = sorted(np.argsort(-self._sizes, kind="stable")[:_GROUPS].tolist())
        return Findings.model_validate(
            {
                "target": self.target.name,
                "graphs": self._graphs,
                "has_edge_scores": self._has_edge_scores,
                "featuriser": self.model.schema.featuriser,
                "choices": {layer: list(map(str, ops)) for layer, ops in self.model.choices.items()},
                "groups": [self._group(number) for number in largest if self._sizes[number]],
                "sample": self._sample,
                "pictures": self.pictures,
            }
        )
