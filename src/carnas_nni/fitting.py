"""From a data set and settings to a scored model, and its run folder."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
import torch

from carnas_nni import run_folder
from carnas_nni._load import load
from carnas_nni.baselines.forest import Forest
from carnas_nni.config.settings import Settings
from carnas_nni.data.dataset import Dataset
from carnas_nni.domain import Domain
from carnas_nni.files import read_json, write_bytes, write_json, write_text
from carnas_nni.methods import check_fit
from carnas_nni.model import Model
from carnas_nni.nas.evaluator import choose_device
from carnas_nni.nas.monitor import Record
from carnas_nni.nas.training import Training
from carnas_nni.run_folder import HISTORY, METRICS, PREDICTIONS
from carnas_nni.scoring import score_parts
from carnas_nni.storage import save

_HISTORY_COLUMNS = ["member", "stage", "epoch", "valid", "cpu_seconds", "cpu_elapsed"]


@dataclass(frozen=True, eq=False)
class SearchResult:
    """A scored model.

    Attributes:
        metrics: The content of `metrics.json`.
        history: One row per epoch: `member`, `stage`, `epoch`, `valid`, CPU times and the losses.
        path: The run's folder, if it has one.
    """

    model: Model
    metrics: dict[str, Any]
    history: pd.DataFrame
    path: Path | None = None

    @property
    def metric(self) -> str:
        return self.metrics["metric"]

    @property
    def valid(self) -> float:
        return self.metrics["valid"]

    @property
    def test(self) -> float | None:
        """`None` if the test set was not scored, or if the metric is undefined on it."""
        return self.metrics.get("test")

    def __repr__(self) -> str:
        return f"SearchResult({self.model.label}, {self.metric}: valid={self.valid}, test={self.test})"


def _test_parts(dataset: Dataset) -> list[str]:
    return [part for part in dataset.parts if part.startswith("test")]


def _space_name(space: Any) -> str | None:
    return None if space is None else type(space).__name__


def _train(dataset: Dataset, settings: Settings, **how: Any) -> tuple[Model, list[Record]]:
    members, history, forest = [], [], None
    for number in range(0 if settings.method == "forest" else settings.ensemble):
        training = Training(dataset, settings, number, **how)
        members.append(training.run())
        members[-1].network.cpu()
        history += training.history
    train, smiles = dataset.part("train"), dataset.part_smiles("train")
    if settings.method == "forest" or settings.fingerprints:
        assert smiles is not None and train.y is not None
        threads = torch.get_num_threads()
        forest = Forest.fit(smiles, train.y.numpy(), dataset.schema, settings.trees, settings.seed, threads)
    domain = Domain.of(train, dataset.schema)
    return Model(dataset.schema, settings, domain, tuple(members), forest, _space_name(how["space"])), history


def _scored(dataset: Dataset, settings: Settings, test: bool, **how: Any) -> tuple[SearchResult, dict[str, np.ndarray]]:
    started = time.perf_counter()
    model, history = _train(dataset, settings, **how)
    scores, predictions = score_parts(model, dataset, ["valid", *(_test_parts(dataset) if test else [])])
    epochs = [record["cpu_seconds"] for record in history if record["stage"] == history[0]["stage"]]
    metrics = {
        "data": dataset.name,
        "method": model.label,
        "seed": settings.seed,
        "metric": dataset.schema.task.metric,
        "targets": list(dataset.schema.task.names),
        "cpu_seconds_per_epoch": statistics.median(epochs) if epochs else None,
        "seconds": time.perf_counter() - started,
    }
    table = pd.DataFrame(history, columns=None if history else _HISTORY_COLUMNS)
    return SearchResult(model, metrics | scores, table), predictions


def _write_scores(folder: Path, metrics: dict[str, Any], predictions: dict[str, np.ndarray]) -> None:
    arrays = {key: np.ascontiguousarray(array) for key, array in predictions.items()}
    write_bytes(folder / PREDICTIONS, safetensors.numpy.save(arrays))
    write_json(folder / METRICS, metrics)


def identity(dataset: Dataset, settings: Settings, space: Any = None) -> dict[str, Any]:
    """What must be the same for a run to be resumed."""
    return {
        "data": dataset.name,
        "digest": dataset.digest,
        "settings": settings.model_dump(mode="json"),
        "own_space": _space_name(space),
    }


def read_run(folder: Path, space: Any = None) -> SearchResult:
    history = pd.read_csv(folder / HISTORY)
    return SearchResult(load(folder, space), read_json(folder / METRICS), history, folder)


def fit(
    dataset: Dataset,
    settings: Settings,
    out: Path | None = None,
    *,
    test: bool = True,
    resume: bool = False,
    overwrite: bool = False,
    space: Any = None,
    on_epoch: Callable[[Record], None] | None = None,
    progress: bool = True,
) -> SearchResult:
    """Train and score. Searches, trials and the cells of a comparison all come through here.

    Args:
        test: False leaves the test parts unread, as a trial must.
        resume: Go on from what is in `out`, if anything. A finished run is returned as it is.
        space: The user's own `ModelSpace`.
        on_epoch: Called with each new row of the history. An exception from it ends the run.
    """
    check_fit(dataset.schema, settings)
    choose_device(settings.device)
    how: dict[str, Any] = {"space": space, "on_epoch": on_epoch, "progress": progress}
    if out is None:
        return _scored(dataset, settings, test, **how)[0]
    with run_folder.claim(out, identity(dataset, settings, space), resume, overwrite):
        if not run_folder.is_finished(out):
            result, predictions = _scored(dataset, settings, test, checkpoints=out / run_folder.CHECKPOINTS, **how)
            save(result.model, out, overwrite=True)
            write_text(out / HISTORY, result.history.to_csv(index=False))
            _write_scores(out, result.metrics, predictions)
        run_folder.drop_checkpoints(out)
        return read_run(out, space)


def score_test(folder: Path, dataset: Dataset) -> SearchResult:
    """Add the test scores to a finished run that has none, such as a study's winner."""
    result = read_run(folder)
    scores, predictions = score_parts(result.model, dataset, ["valid", *_test_parts(dataset)])
    _write_scores(folder, result.metrics | scores, predictions)
    return SearchResult(result.model, result.metrics | scores, result.history, folder)
