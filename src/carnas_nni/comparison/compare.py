"""`compare`: several methods on several data sets, over seeds."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from carnas_nni.comparison import tables
from carnas_nni.comparison.grid import Cell, Variant, cell_folder, parse_seeds, parse_variants
from carnas_nni.comparison.summary import INTERVAL_NOTE, Row, budget_notes, result_row, summarise
from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import gather
from carnas_nni.data.cells import as_text
from carnas_nni.data.dataset import Dataset
from carnas_nni.errors import CarnasError, SettingsError, StorageError
from carnas_nni.executor import Job, run_jobs
from carnas_nni.files import write_json, write_text
from carnas_nni.fitting import fit, identity
from carnas_nni.methods import check_fit
from carnas_nni.prepare import read_data, settings_for
from carnas_nni.reporting import report
from carnas_nni.run_folder import check_same, has_work, is_finished

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` wrote into `path`.

    Attributes:
        results: One row per cell, as in `results.csv`. A failed cell has its reason in `error`.
        summary: One row per data set and method: `mean`, `std`, `seeds`, `seconds`, `difference`, `low`, `high`.
        table: The summary as Markdown.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    table: str
    path: Path


def _run_cell(datasets: Mapping[str, Dataset], folder: Path, name: str, settings: Settings, progress: bool) -> Any:
    return fit(datasets[name], settings, folder, resume=True, progress=progress).test


def _read(data: Any, given: Mapping[str, Any]) -> dict[str, Dataset]:
    several = isinstance(data, list | tuple) and all(isinstance(d, str | os.PathLike | Dataset) for d in data)
    datasets: dict[str, Dataset] = {}
    for each in data if several else [data]:
        dataset = read_data(each, given)
        if datasets.setdefault(dataset.name, dataset).digest != dataset.digest:
            raise SettingsError(f"Two different data sets are both called {dataset.name!r}. Rename one.")
    if not datasets:
        raise SettingsError("Name at least one data set to compare on.")
    return datasets


def _cells(datasets: Mapping[str, Dataset], variants: Sequence[Variant], seeds: Sequence[int], out: Path) -> list[Cell]:
    """The grid, seed by seed, so that an interrupted comparison has something of every method."""
    if not (out / "runs").is_dir() and any((out / name).exists() for name in ("results.csv", "report.html")):
        raise StorageError(f"{out} holds other results. Choose another folder.")
    cells = []
    for seed in seeds:
        for name, dataset in datasets.items():
            for variant in variants:
                settings = settings_for(dataset, variant.given | {"seed": seed})
                folder = cell_folder(out, name, variant.name, seed)
                if has_work(folder):
                    check_same(folder, identity(dataset, settings))
                cells.append(Cell(name, variant.label(settings), settings, folder))
    return cells


def _misfits(cells: Sequence[Cell], datasets: Mapping[str, Dataset]) -> dict[Path, str]:
    errors, told = {}, set()
    for cell in cells:
        try:
            check_fit(datasets[cell.dataset].schema, cell.settings)
        except SettingsError as error:
            errors[cell.folder] = str(error)
            if (cell.dataset, cell.method) not in told:
                _log.warning("Leaving out %s on %s: %s", cell.method, cell.dataset, error)
                told.add((cell.dataset, cell.method))
    return errors


def _write(out: Path, cells: Sequence[Cell], datasets: Mapping[str, Dataset], errors: Mapping[Path, str]) -> Comparison:
    reference = next((cell.method for cell in cells if cell.settings.method == "carnas"), cells[0].method)
    methods = list(dict.fromkeys(cell.method for cell in cells))
    results: list[Row] = []
    rows: list[Row] = []
    for name, dataset in datasets.items():
        own = sorted((cell for cell in cells if cell.dataset == name), key=lambda cell: methods.index(cell.method))
        results += [result_row(cell, dataset.schema.task, errors.get(cell.folder, "")) for cell in own]
        rows += summarise(own, dataset.schema.task, reference)
    notes, frame = [*budget_notes(cells), INTERVAL_NOTE], pd.DataFrame(results)
    as_cells = frame.map(lambda value: as_text(value) if isinstance(value, str) else value)
    table = tables.markdown(rows, reference, notes)
    write_text(out / "results.csv", as_cells.to_csv(index=False))
    write_text(out / "table.md", table)
    write_text(out / "table.tex", tables.latex(rows, reference, notes))
    write_json(out / "comparison.json", {"format_version": 1, "reference": reference, "notes": notes, "rows": rows})
    report(out)
    return Comparison(frame, pd.DataFrame(rows), table, out)


def compare(
    data: Any,
    out: str | os.PathLike[str],
    *,
    methods: Sequence[str],
    seeds: int | Sequence[int] = 3,
    workers: int | None = None,
    ray: str | None = None,
    config: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Train every method on every data set with every seed, and tabulate the test scores.

    Called again, it skips finished cells and resumes the others; methods and seeds may be added. A cell that
    fails, or whose method does not fit the task, has its reason in the results and does not stop the rest.

    Args:
        data: What `search` takes, or a list of names, paths and results of `load_dataset`.
        methods: Names, each with settings of its own if you like: `"carnas:theta1=0,cpred=0"`. Differences
            are from the first CARNAS among them, or else from the first method.
        seeds: How many, from 0; or which.
        workers: How many cells run at once.
        ray: The address of a Ray cluster to run on.
        settings: Settings for all methods, over those in the file `config`.
    """
    given, folder = gather(config, **settings), Path(out)
    variants, chosen = parse_variants([methods] if isinstance(methods, str) else methods, given), parse_seeds(seeds)
    datasets = _read(data, given)
    cells = _cells(datasets, variants, chosen, folder)
    errors = _misfits(cells, datasets)
    waiting = {cell.folder: cell for cell in cells if cell.folder not in errors and not is_finished(cell.folder)}
    try:
        (folder / "runs").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}.") from error
    bars = progress and ray is None and workers in (None, 1)
    jobs = [Job(cell.folder, (cell.dataset, cell.settings, bars)) for cell in waiting.values()]
    for count, (job, result) in enumerate(run_jobs(_run_cell, jobs, shared=datasets, workers=workers, ray=ray), 1):
        if isinstance(result, Exception):
            errors[job.folder] = str(result) if isinstance(result, CarnasError) else repr(result)
        cell, outcome = waiting[job.folder], f"failed: {errors[job.folder]}" if job.folder in errors else "done"
        _log.info(
            "[%d/%d] %s on %s, seed %d: %s", count, len(jobs), cell.method, cell.dataset, cell.settings.seed, outcome
        )
    return _write(folder, cells, datasets, errors)
