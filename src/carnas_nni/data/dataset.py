"""Labelled graphs with their split."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from carnas_nni.data.graphs import Graphs
from carnas_nni.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """What `load_dataset` returns and every method trains on.

    Attributes:
        name: The canonical name of a named set (`ogbg-molbace`, `spmotif-0.9`, `NCI1`), else a file's name.
        parts: Graph numbers under `train`, `valid` and `test`, none of them empty. Further test sets have
            names that start with `test_`.
        smiles: One per graph, for molecules.
        notes: What was inferred, skipped or noticed while reading, as sentences for the user.
    """

    name: str
    graphs: Graphs
    schema: Schema
    parts: Mapping[str, Tensor]
    smiles: Sequence[str] | None = None
    notes: tuple[str, ...] = ()

    def part(self, name: str) -> Graphs:
        return self.graphs.subset(self.parts[name])

    def part_smiles(self, name: str) -> list[str] | None:
        return None if self.smiles is None else [self.smiles[row] for row in self.parts[name].tolist()]

    @cached_property
    def digest(self) -> str:
        """A hash of the graphs, labels, split and task, to notice data that changed under a run or study."""
        graphs, task = self.graphs, self.schema.task
        digest = hashlib.sha256(repr((task.kind, task.names, task.metric)).encode())
        split = [self.parts[name] for name in sorted(self.parts)]
        for tensor in (graphs.x, graphs.edge_index, graphs.node_ptr, graphs.edge_attr, graphs.y, *split):
            if tensor is not None:
                digest.update(repr(tuple(tensor.shape)).encode())
                digest.update(tensor.contiguous().numpy().tobytes())
        return digest.hexdigest()[:16]
