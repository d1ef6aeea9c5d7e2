"""What every reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from carnas_nni.data.graphs import Graphs
from carnas_nni.schema import Features, Featuriser, Task

Parts = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Source:
    """Labelled graphs as read: not yet split, and without the statistics of the training part.

    Attributes:
        task: `None` for graphs without labels, which can only be predicted.
        splits: The splits that come with the data, by name. They take the place of a rule of that name.
        default_split: The name of one of `splits`, or of a rule.
        stand_ins: Where rows were left out that other releases of RDKit read, as the number of the next
            graph. The scaffold rule counts them, so that it gives one split under every release.
    """

    name: str
    graphs: Graphs
    nodes: Features
    edges: Features
    task: Task | None
    default_split: str
    splits: Mapping[str, Parts] = field(default_factory=dict)
    featuriser: Featuriser | None = None
    smiles: Sequence[str] | None = None
    stand_ins: Sequence[int] = ()
    notes: tuple[str, ...] = ()
