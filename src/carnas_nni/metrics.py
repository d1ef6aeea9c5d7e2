"""Scores of predictions, per task and on average. NumPy only, and fast enough for a bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from carnas_nni.errors import SettingsError, TrainingError
from carnas_nni.schema import Metric, Task, TaskKind

_METRICS: dict[TaskKind, tuple[Metric, ...]] = {
    "binary": ("roc_auc", "average_precision", "accuracy", "mcc"),
    "multiclass": ("accuracy", "mcc", "roc_auc", "average_precision"),
    "regression": ("rmse", "mae"),
}


@dataclass(frozen=True)
class Score:
    """One metric on one set of graphs.

    Attributes:
        value: The mean over the tasks that are defined, or `None` if none is.
        per_task: `None` for a task without labels, and for a task with one class unless the metric is
            accuracy.
    """

    metric: Metric
    value: float | None
    per_task: tuple[float | None, ...]

    @property
    def coverage(self) -> str:
        """How many tasks the mean covers, such as "2 of 3 tasks"."""
        total = len(self.per_task)
        return f"{total - self.per_task.count(None)} of {total} task{'s' * (total != 1)}"


def metrics_for(kind: TaskKind) -> tuple[Metric, ...]:
    """The metrics that fit a kind of task, with the default first."""
    return _METRICS[kind]


def check_metric(kind: TaskKind, metric: Metric) -> None:
    if metric not in _METRICS[kind]:
        choices = ", ".join(_METRICS[kind])
        raise SettingsError(f"The metric {metric!r} does not fit a {kind} task. Choose from: {choices}.")


def score(task: Task, y: np.ndarray, pred: np.ndarray, metric: Metric | None = None) -> Score:
    """Score `pred` by `metric`, or by the task's own metric.

    Accuracy and MCC call a binary prediction positive above 0.5. For `multiclass`, ROC-AUC and average
    precision are means of one class against the rest, over the classes that occur.

    Args:
        y: `[G, targets]`, NaN where missing.
        pred: `[G, task.outputs]`, probabilities or values in the user's units.
    """
    metric = metric or task.metric
    check_metric(task.kind, metric)
    y, pred = np.asarray(y, dtype=np.float64), np.asarray(pred, dtype=np.float64)
    if y.shape != (len(pred), len(task.names)) or pred.shape != (len(y), task.outputs):
        wanted = f"[G, {len(task.names)}] and [G, {task.outputs}]"
        raise ValueError(f"y and pred have the shapes {y.shape} and {pred.shape}, not {wanted}.")
    if not np.isfinite(pred).all():
        raise TrainingError("Some predictions are not finite. Try a lower learning rate.")
    with np.errstate(divide="ignore", invalid="ignore"):
        if task.kind == "multiclass":
            values = np.array([_multiclass(metric, y[:, 0], pred)])
        else:
            values = _BY_ROW[metric](np.ascontiguousarray(y.T), np.ascontiguousarray(pred.T))
    per_task = tuple(None if np.isnan(value) else float(value) for value in values)
    defined = [value for value in per_task if value is not None]
    return Score(metric, sum(defined) / len(defined) if defined else None, per_task)


def constant_prediction(task: Task, y_train: np.ndarray) -> np.ndarray:
    """`[task.outputs]`: what to predict without looking at a graph, the training rates or means."""
    y = np.asarray(y_train, dtype=np.float64)
    if task.kind == "multiclass":
        y = _one_hot(y[~np.isnan(y)], task.outputs).T
    counts = (~np.isnan(y)).sum(0)
    unknown = {"binary": 0.5, "multiclass": 1 / task.outputs, "regression": 0.0}[task.kind]
    return np.where(counts > 0, np.nansum(y, axis=0) / np.maximum(counts, 1), unknown)


# From here on a row is a task and a column is a graph. An undefined score is NaN.


def _one_hot(classes: np.ndarray, count: int) -> np.ndarray:
    return (np.arange(count)[:, None] == classes).astype(np.float64)


def _mean(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=-1) / (~np.isnan(values)).sum(-1)


def _ranked(y: np.ndarray, pred: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By falling prediction: is each graph positive, is it negative, and where does its run of ties end."""
    order = np.argsort(-pred, axis=1)
    y, pred = np.take_along_axis(y, order, 1), np.take_along_axis(pred, order, 1)
    ends = np.where(np.diff(pred, append=-np.inf) != 0, np.arange(y.shape[1]), y.shape[1])
    return y == 1, y == 0, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]


def _roc_auc(y: np.ndarray, pred: np.ndarray) -> np.ndarray:
    """The share of pairs in the right order. Each count below includes the ties, which so count half."""
    positive, negative, ends = _ranked(y, pred)
    right = (np.take_along_axis(positive.cumsum(1), ends, 1) * negative).sum(1)
    wrong = (np.take_along_axis(negative.cumsum(1), ends, 1) * positive).sum(1)
    return 0.5 + (right - wrong) / (2 * positive.sum(1) * negative.sum(1))


def _average_precision(y: np.ndarray, pred: np.ndarray) -> np.ndarray:
    positive, negative, ends = _ranked(y, pred)
    precision = positive.cumsum(1) / np.maximum((positive | negative).cumsum(1), 1)
    values = (np.take_along_axis(precision, ends, 1) * positive).sum(1) / positive.sum(1)
    return np.where(negative.any(1), values, np.nan)


def _accuracy(y: np.ndarray, pred: np.ndarray) -> np.ndarray:
    return 1 - _mean(np.abs(y - (pred > 0.5)))


def _matthews(true: np.ndarray, called: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """MCC from the counts per class (first axis) of labels and of calls. Constant calls score 0."""
    total = true.sum(0).astype(np.float64)
    true_spread, called_spread = total**2 - (true**2).sum(0), total**2 - (called**2).sum(0)
    values = (hits * total - (true * called).sum(0)) / np.sqrt(true_spread * called_spread)
    return np.where(true_spread == 0, np.nan, np.where(called_spread == 0, 0.0, values))


def _mcc(y: np.ndarray, pred: np.ndarray) -> np.ndarray:
    true = np.stack([y == 0, y == 1])
    called = np.stack([pred <= 0.5, pred > 0.5]) & ~np.isnan(y)
    return _matthews(true.sum(2), called.sum(2), (true & called).sum((0, 2)))


_BY_ROW: dict[Metric, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
    "accuracy": _accuracy,
    "mcc": _mcc,
    "rmse": lambda y, pred: np.sqrt(_mean((y - pred) ** 2)),
    "mae": lambda y, pred: _mean(np.abs(y - pred)),
}


def _multiclass(metric: Metric, y: np.ndarray, pred: np.ndarray) -> float:
    known = ~np.isnan(y)
    y, pred = y[known], pred[known]
    true = _one_hot(y, pred.shape[1])
    if metric in ("roc_auc", "average_precision"):
        return float(_mean(_BY_ROW[metric](true, pred.T)))
    called = pred.argmax(1)
    hits = (called == y).sum()
    if metric == "accuracy":
        return float(hits / np.float64(len(y)))
    return float(_matthews(true.sum(1), np.bincount(called, minlength=len(true)), hits))
