"""Scoring a model on the parts of a data set, for `metrics.json`."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from carnas_nni.data.dataset import Dataset
from carnas_nni.data.graphs import Graphs
from carnas_nni.data.ogb import SETS, official_score
from carnas_nni.metrics import constant_prediction, metrics_for, score
from carnas_nni.model import Inspection, Model
from carnas_nni.schema import Task

_ONE_TASK = Task(kind="binary", names=("all",), metric="roc_auc", classes=(("0", "1"),))


def flat_roc_auc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """One ROC-AUC over all entries, whatever the shape."""
    return score(_ONE_TASK, truth.reshape(-1, 1).astype(float), scores.reshape(-1, 1)).value


def _labels(graphs: Graphs) -> np.ndarray:
    assert graphs.y is not None
    return graphs.y.numpy()


def _details(task: Task, y: np.ndarray, pred: np.ndarray, constant: np.ndarray) -> dict[str, Any]:
    constant = np.broadcast_to(constant, pred.shape)
    details: dict[str, Any] = {"graphs": len(y), "coverage": score(task, y, pred).coverage}
    for metric in metrics_for(task.kind):
        ours, baseline = score(task, y, pred, metric), score(task, y, constant, metric)
        details[metric] = {
            "value": ours.value,
            "per_task": list(ours.per_task),
            "constant": baseline.value,
            "constant_per_task": list(baseline.per_task),
        }
    if task.kind == "binary" and len(task.names) > 1:
        # Pooling the tasks rewards knowing their base rates, so it is never shown without the constant's.
        details["pooled_roc_auc"] = {"value": flat_roc_auc(y, pred), "constant": flat_roc_auc(y, constant)}
    return details


def _with_mean_architecture(model: Model) -> Model:
    same: Any = copy.deepcopy(model.members)
    for member in same:
        member.network.customizer.mean_architecture = True
    return dataclasses.replace(model, members=same)


def _inner_details(seen: Inspection, graphs: Graphs) -> dict[str, Any]:
    """How well edge scores find the marked edges, and how much architectures differ between graphs."""
    details = {}
    if seen.edge_score is not None and graphs.edge_truth is not None:
        details["edge_roc_auc"] = flat_roc_auc(graphs.edge_truth.numpy(), seen.edge_score)
    if layers := list(seen.architecture.values()):
        details["architecture_std"] = float(np.mean([weights.std(0).mean() for weights in layers]))
        details["same_top_operator"] = float(np.mean([np.bincount(w.argmax(1)).max() / len(w) for w in layers]))
    return details


def score_parts(model: Model, dataset: Dataset, parts: Iterable[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The headline score under each part's name, with details under `parts`; and `<part>.y` and `<part>.pred`."""
    task, metrics, details = dataset.schema.task, {}, {}
    arrays: dict[str, np.ndarray] = {}
    constant = constant_prediction(task, _labels(dataset.part("train")))
    for part in parts:
        graphs, smiles = dataset.part(part), dataset.part_smiles(part)
        seen = model.inspect(graphs) if model.members else None
        y, pred = (
            _labels(graphs),
            seen.prediction if seen and not model.forest else model.infer(graphs, smiles).mean,
        )
        official = official_score(dataset.name, y, pred) if SETS.get(dataset.name) == task.metric else None
        metrics[part] = score(task, y, pred).value if official is None else official
        details[part] = _details(task, y, pred, constant) | (_inner_details(seen, graphs) if seen else {})
        if model.choices and part in ("valid", "test"):
            plain = _with_mean_architecture(model).infer(graphs, smiles).mean
            details[part]["with_mean_architecture"] = score(task, y, plain).value
        arrays |= {f"{part}.y": y, f"{part}.pred": pred}
    return metrics | {"parts": details}, arrays
