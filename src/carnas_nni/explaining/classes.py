"""Sorting graphs into classes by one target, whatever the kind of task."""

from dataclasses import dataclass

import numpy as np

from carnas_nni.errors import SettingsError, nearest
from carnas_nni.schema import Task


@dataclass(frozen=True)
class Target:
    """One target of a task. For regression, its two classes lie below and above the training mean."""

    task: Task
    column: int = 0

    @classmethod
    def named(cls, task: Task, name: str | None) -> "Target":
        """The target `name`, or the first."""
        if name is not None and name not in task.names:
            raise SettingsError(f"The model has no target {name!r}. {nearest(name, task.names)}")
        return cls(task, 0 if name is None else task.names.index(name))

    @property
    def name(self) -> str:
        return self.task.names[self.column]

    @property
    def _cut(self) -> float:
        return self.task.mean[self.column] if self.task.kind == "regression" else 0.5

    @property
    def classes(self) -> tuple[str, ...]:
        if self.task.kind == "regression":
            return f"up to {self._cut:.3g}", f"above {self._cut:.3g}"
        return self.task.classes[self.column]

    def of_labels(self, y: np.ndarray) -> np.ndarray:
        """`[G]` class numbers from labels `[G, targets]`, with -1 for a missing label."""
        values = y[:, self.column]
        classes = values if self.task.kind == "multiclass" else values > self._cut
        return np.where(np.isnan(values), -1, classes).astype(int)

    def of_predictions(self, prediction: np.ndarray) -> np.ndarray:
        """`[G]` class numbers from predictions `[G, outputs]`."""
        return prediction.argmax(1) if self.task.kind == "multiclass" else self.of_labels(prediction)

    def values(self, prediction: np.ndarray) -> np.ndarray:
        """`[G]`: the value, or the probability of the positive class (of the likeliest, among several)."""
        return prediction.max(1) if self.task.kind == "multiclass" else prediction[:, self.column]

    def describe(self, prediction: np.ndarray) -> str:
        """One graph's prediction `[outputs]`, in words."""
        value, number = self.values(prediction[None])[0], self.of_predictions(prediction[None])[0]
        if self.task.kind == "regression":
            return f"predicted {value:.3g}"
        chance = 1 - value if self.task.kind == "binary" and not number else value
        return f"predicted {self.classes[number]} ({chance:.0%})"
