"""`predict`: a row of predictions for every row of input."""

import csv
import gzip
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm

from carnas_nni._load import load
from carnas_nni.data.cells import as_text
from carnas_nni.data.inputs import Chunk, Unparsed, read_pieces
from carnas_nni.errors import SettingsError, StorageError
from carnas_nni.files import atomic
from carnas_nni.model import Model

StrPath = str | os.PathLike[str]
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_LONE_RETURN = re.compile(r"\r(?!\n)")


@dataclass(frozen=True)
class Written:
    """What `predict` wrote: how many rows in all, how many with an `error`, and how many with a `warning`."""

    path: Path
    rows: int
    errors: int
    warnings: int


@overload
def predict(model: Model | StrPath, data: Any, out: None = None, **options: Any) -> pd.DataFrame: ...
@overload
def predict(model: Model | StrPath, data: Any, out: StrPath, **options: Any) -> Written: ...
def predict(
    model: Model | StrPath,
    data: Any,
    out: StrPath | None = None,
    *,
    workers: int = 1,
    progress: bool = False,
    **options: Any,
) -> pd.DataFrame | Written:
    """Predict every row of `data`, in order. A row that cannot be read gets an `error` and no scores.

    The columns are the input's own, `pred_<target>`, `spread_<target>` for an ensemble, `warning` and
    `error`. A prediction is the probability of the positive class, a value in the labels' units, or for
    `multiclass` the likeliest class, followed by `prob_<class>`. An input column that has one of these
    names becomes `input_<name>`.

    Args:
        model: A model, or the folder of a run.
        data: The path of a table, a DrugOOD file or a TU folder; the name of a set; a data frame; SMILES
            strings; PyG graphs; or the result of `load_dataset`.
        out: A `.csv` or `.tsv` file, perhaps `.gz`, to stream the rows to. It appears only when complete.
            Without it, the rows are returned as a data frame.
        workers: Processes that parse and predict. A model on a GPU uses one.
        progress: Count the rows on standard error.
        options: How to read a table: `smiles_column`, `sheet`, `encoding`.

    Raises:
        CarnasError: The model or the input as a whole cannot be read, or `out` cannot be written.
    """
    if not isinstance(workers, int) or workers < 1:
        raise SettingsError(f"workers must be a whole number from 1, not {workers!r}.")
    path = None if out is None else _output_path(Path(out), data)
    model = model if isinstance(model, Model) else load(model)
    pieces = read_pieces(data, model.schema, model.settings, **options)
    frames = _counted(_frames(model, pieces, workers), progress)
    if path is not None:
        return _write(frames, path)
    table = pd.concat(frames)
    return table.set_axis(data.index) if isinstance(data, pd.DataFrame | pd.Series) else table


def _output_path(out: Path, data: Any) -> Path:
    if os.path.exists(out):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        if not out.is_file():
            raise StorageError(f"{out} is not a file. Name a file, such as predictions.csv.")
        if isinstance(data, str | os.PathLike) and os.path.exists(data) and out.samefile(data):  # noqa: PTH110
            raise StorageError(f"{out} is the input. Write the predictions to another file.")
    if _suffix(out) not in _DELIMITERS:
        raise StorageError(f"Cannot write {out}: the name must end in .csv or .tsv, perhaps followed by .gz.")
    return out


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class _Scorer:
    """Maps a piece of input to its rows of output. To a `DataLoader` it is a data set, and pieces its keys."""

    model: Model

    def __getitem__(self, piece: Chunk | Unparsed) -> pd.DataFrame:
        chunk = piece.parsed()
        index = chunk.columns.index
        mean, spread = self.model.infer(chunk.graphs, chunk.smiles)
        finite = np.isfinite(mean).all(1)
        rows = np.array(chunk.rows, dtype=np.int64)
        errors = dict.fromkeys(rows[~finite].tolist(), "the prediction is not finite") | dict(chunk.errors)
        ours = pd.DataFrame(self._scores(mean, spread), rows)[finite].reindex(index)
        flags = self.model.warnings(chunk.graphs, mean)
        ours["warning"] = pd.Series(flags, rows, object).reindex(index, fill_value="")
        ours["error"] = [errors.get(row, "") for row in index]
        taken = {*ours.columns, *chunk.columns.columns}
        theirs = chunk.columns.rename(columns={name: _free_name(name, taken) for name in ours.columns})
        return pd.concat([theirs, ours], axis=1)

    def _scores(self, mean: np.ndarray, spread: np.ndarray | None) -> dict[str, np.ndarray]:
        task = self.model.schema.task
        if task.kind == "multiclass":
            best = mean.argmax(1)
            scores = {f"pred_{task.names[0]}": np.array(task.classes[0], dtype=object)[best]}
            scores |= {f"prob_{label}": column for label, column in zip(task.classes[0], mean.T, strict=True)}
            spread = None if spread is None else np.take_along_axis(spread, best[:, None], 1)
        else:
            scores = {f"pred_{name}": column for name, column in zip(task.names, mean.T, strict=True)}
        if spread is not None:
            scores |= {f"spread_{name}": column for name, column in zip(task.names, spread.T, strict=True)}
        return scores


def _free_name(name: str, taken: set[str]) -> str:
    return _free_name(f"input_{name}", taken) if name in taken else name


def _unchanged(frame: Any) -> Any:
    return frame


def _frames(model: Model, pieces: Iterator[Chunk | Unparsed], workers: int) -> Iterator[pd.DataFrame]:
    """The output in order. The loader keeps two pieces per worker under way, so memory stays flat."""
    scorer: Any = _Scorer(model)
    yield scorer[next(pieces)]  # Here, so that a fault of the whole input is not raised inside a worker.
    on_gpu = any(next(member.network.parameters()).is_cuda for member in model.members)
    if workers == 1 or on_gpu:
        yield from (scorer[piece] for piece in pieces)
    else:
        yield from DataLoader(
            scorer,
            batch_size=None,
            sampler=pieces,
            num_workers=min(workers, os.cpu_count() or 1),
            collate_fn=_unchanged,
            generator=torch.Generator(),
        )


def _counted(frames: Iterator[pd.DataFrame], progress: bool) -> Iterator[pd.DataFrame]:
    with tqdm(desc="Predicting", unit=" rows", leave=False, disable=None if progress else True) as bar:
        for frame in frames:
            bar.update(len(frame))
            yield frame


def _write(frames: Iterator[pd.DataFrame], path: Path) -> Written:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    rows = errors = warnings = 0
    with atomic(path) as scratch, opener(scratch, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=_DELIMITERS[_suffix(path)], lineterminator="\n")
        for number, frame in enumerate(frames):
            if not number:
                writer.writerow(as_text(str(name)) for name in frame.columns)
            writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
            rows += len(frame)
            errors += int((frame["error"] != "").sum())
            warnings += int((frame["warning"] != "").sum())
    return Written(path, rows, errors, warnings)


def _cells(column: pd.Series) -> list[Any]:
    """Missing values are empty. A lone carriage return, which `csv` leaves unquoted, becomes a line break."""
    values = column.astype(object).where(column.notna(), "").tolist()
    return [_LONE_RETURN.sub("\n", as_text(value)) if isinstance(value, str) else value for value in values]
