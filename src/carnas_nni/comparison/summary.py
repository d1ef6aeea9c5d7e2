"""From finished cells to one row per data set and method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy

from carnas_nni.comparison.grid import Cell
from carnas_nni.comparison.interval import LEVEL, Scores, difference
from carnas_nni.config.settings import Settings, SpaceSettings
from carnas_nni.files import read_json
from carnas_nni.run_folder import METRICS, PREDICTIONS, is_finished
from carnas_nni.schema import Task

Row = dict[str, Any]

INTERVAL_NOTE = (
    f"Differences have {LEVEL:.0%} intervals that cover the test graphs (a paired bootstrap) and the seeds. "
    "A single seed shows nothing of the spread between seeds."
)


def result_row(cell: Cell, task: Task, error: str) -> Row:
    """The cell's line in `results.csv`."""
    metrics = read_json(cell.folder / METRICS) if is_finished(cell.folder) else {}
    head = {"dataset": cell.dataset, "method": cell.method, "seed": cell.settings.seed, "metric": task.metric}
    return head | {key: metrics.get(key) for key in ("valid", "test", "seconds")} | {"error": error}


def _scores(cells: Sequence[Cell], task: Task) -> Scores | None:
    stored = [safetensors.numpy.load_file(cell.folder / PREDICTIONS) for cell in cells]
    scores = Scores.of(task, stored[0]["test.y"], [arrays["test.pred"] for arrays in stored]) if stored else None
    return None if scores is None or np.isnan(scores.by_seed).any() else scores


def summarise(cells: Sequence[Cell], task: Task, reference: str) -> list[Row]:
    """The rows of one data set. `difference` is a method's mean minus that of `reference`."""
    done = {cell.method: [c for c in cells if c.method == cell.method and is_finished(c.folder)] for cell in cells}
    scores = {method: _scores(finished, task) for method, finished in done.items()}
    rows, base = [], scores.get(reference)
    for method, found in scores.items():
        seconds = [read_json(cell.folder / METRICS)["seconds"] for cell in done[method]]
        gap, half = difference(found, base) if found and base and method != reference else (None, None)
        rows.append(
            {
                "dataset": cells[0].dataset,
                "method": method,
                "metric": task.metric,
                "seeds": len(seconds),
                "mean": float(found.by_seed.mean()) if found else None,
                "std": float(found.by_seed.std(ddof=1)) if found and len(seconds) > 1 else None,
                "seconds": float(np.mean(seconds)) if seconds else None,
                "difference": gap,
                "low": None if gap is None or half is None else gap - half,
                "high": None if gap is None or half is None else gap + half,
            }
        )
    return rows


def _budget(settings: Settings, differing: Sequence[str]) -> str:
    return (
        f"depth {settings.depth}, width {settings.width}, {' and '.join(settings.readout)} readout, "
        + "".join(f"{key}={getattr(settings, key)}, " for key in differing)
        + f"{'at most ' if settings.patience else ''}{settings.epochs} epochs"
    )


def _differing(cells: Sequence[Cell]) -> list[str]:
    """The keys of the backbone that `_budget` does not always name, where they are not the same in all `cells`."""
    keys = [key for key in SpaceSettings.model_fields if key not in ("depth", "width", "readout")]
    return [key for key in keys if len({getattr(cell.settings, key) for cell in cells}) > 1]


def budget_notes(cells: Sequence[Cell]) -> list[str]:
    """Sentences that state the backbone and the epochs of the neural methods."""
    neural, notes = [cell for cell in cells if cell.settings.method != "forest"], []
    for dataset in dict.fromkeys(cell.dataset for cell in neural):
        group = [cell for cell in neural if cell.dataset == dataset]
        differing = _differing(group)
        budgets = {cell.method: _budget(cell.settings, differing) for cell in group}
        for budget in dict.fromkeys(budgets.values()):
            methods = [method for method in budgets if budgets[method] == budget]
            who = "every neural method" if len(methods) == len(budgets) else ", ".join(methods)
            notes.append(f"{dataset}, {who}: {budget}.")
    if any(cell.settings.method in ("darts", "random") for cell in cells):
        notes.append("DARTS and random search spend those epochs twice: to choose an architecture, then to train it.")
    return notes
