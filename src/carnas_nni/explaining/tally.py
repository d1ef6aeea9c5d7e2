"""How many graphs of each class have each causal fragment."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from carnas_nni.data.graphs import Graphs
from carnas_nni.data.inputs import Chunk
from carnas_nni.explaining.bonds import Bonds
from carnas_nni.explaining.findings import Fragment, Picture
from carnas_nni.explaining.fragments import graph_name, molecule_name, pieces

_ELEMENT_CHARGE_AROMATIC = [0, 2, 6]
_COLUMNS = ["class", "fragment", "bonds", "graphs", "share", "share_elsewhere", "example_row"]


def node_codes(graphs: Graphs) -> np.ndarray:
    """`[N, 1]`, the first column of integer node features; `[N, 0]` if there is none."""
    return graphs.x[:, : 0 if graphs.x.is_floating_point() else 1].long().numpy()


class Tally:
    """Counts fragments chunk by chunk. A graph counts once for a fragment, however often it has it."""

    def __init__(self, classes: Sequence[str], molecules: bool) -> None:
        self.classes, self.molecules = classes, molecules
        self.sizes = [0] * len(classes)
        self.counts: list[Counter[str]] = [Counter() for _ in classes]
        self.total: Counter[str] = Counter()
        self._examples: dict[tuple[int, str], tuple[int, dict[str, Any]]] = {}

    def add(self, chunk: Chunk, bonds: Bonds, classes: np.ndarray) -> None:
        graphs, attr = chunk.graphs, chunk.graphs.edge_attr
        codes = graphs.x[:, _ELEMENT_CHARGE_AROMATIC].numpy() if self.molecules else node_codes(graphs)
        coded = attr is not None and not attr.is_floating_point()
        kinds = attr[:, 0].numpy()[bonds.first] if attr is not None and coded else np.zeros_like(bonds.first)
        name_of = molecule_name if self.molecules else graph_name
        starts = graphs.node_ptr.tolist()
        for graph, group in enumerate(classes.tolist()):
            if group < 0:
                continue
            span, own = bonds.span(graph), codes[starts[graph] : starts[graph + 1]].tolist()
            kept = bonds.causal[span] & (bonds.ends[span, 0] != bonds.ends[span, 1])
            ends, kind = bonds.ends[span][kept].tolist(), kinds[span][kept].tolist()
            smiles = chunk.smiles[graph] if self.molecules and chunk.smiles else None
            names = set()
            for piece in pieces(ends, bonds.score[span][kept]):
                place = {n: k for k, n in enumerate(sorted({node for edge in piece for node in ends[edge]}))}
                nodes = tuple(tuple(own[node]) for node in place)
                edges = tuple((place[ends[e][0]], place[ends[e][1]], kind[e]) for e in piece)
                names.add(name := name_of(nodes, edges))
                # The smallest molecule shows a fragment best. Other fragments are drawn alone.
                if (group, name) not in self._examples or len(own) < self._examples[group, name][0]:
                    drawn: dict[str, Any] = (
                        {"smiles": smiles, "nodes": len(own), "edges": [ends[edge] for edge in piece]}
                        if smiles
                        else {
                            "nodes": len(nodes),
                            "edges": [edge[:2] for edge in edges],
                            "labels": [node[0] for node in nodes if node],
                        }
                    )
                    self._examples[group, name] = len(own), drawn | {"row": chunk.rows[graph]}
            self.sizes[group] += 1
            self.counts[group].update(sorted(names))
            self.total.update(names)

    def _elsewhere(self, group: int, name: str) -> float | None:
        others = sum(self.sizes) - self.sizes[group]
        return (self.total[name] - self.counts[group][name]) / others if others else None

    def table(self) -> pd.DataFrame:
        """Every fragment of every class, the most frequent first."""
        lines = []
        for group, counts in enumerate(self.counts):
            for name, count in counts.most_common():
                example, share = self._examples[group, name][1], count / self.sizes[group]
                found = len(example["edges"]), count, share, self._elsewhere(group, name), example["row"]
                lines.append((self.classes[group], name, *found))
        return pd.DataFrame(lines, columns=_COLUMNS).astype({"share_elsewhere": float})

    def typical(self, group: int, most: int) -> tuple[Fragment, ...]:
        """The recurring fragments whose share in this class most exceeds their share in the others."""
        counts = self.counts[group]
        excess = {
            name: count / self.sizes[group] - (self._elsewhere(group, name) or 0)
            for name, count in counts.items()
            if count > 1
        }
        return tuple(
            Fragment(
                name=name,
                graphs=counts[name],
                elsewhere=self._elsewhere(group, name),
                picture=Picture(**self._examples[group, name][1]),
            )
            for name in sorted(excess, key=lambda name: -excess[name])[:most]
            if excess[name] > 0
        )
