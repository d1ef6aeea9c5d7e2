"""Input to predict or explain, as a stream of chunks."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.config.sources import data_settings
from carnas_nni.data import pyg
from carnas_nni.data.dataset import Dataset
from carnas_nni.data.graphs import Graphs
from carnas_nni.data.locate import locate
from carnas_nni.data.molecules import featurise
from carnas_nni.data.source import Parts, Source
from carnas_nni.data.table import Table, cell_text, frame_table
from carnas_nni.errors import DataError, SettingsError, nearest
from carnas_nni.schema import Featuriser, Schema

CHUNK_ROWS = 1024
_READING = ("smiles_column", "sheet", "encoding")
_GENERATING = ("split_seed", "spmotif_scale", "spmotif_valid")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of the input. Row numbers count from 0 over the whole input.

    Attributes:
        columns: The input's own columns for every row, readable or not, indexed by row number. Names may
            repeat. A file's cells are text.
        graphs: One per readable row.
        rows: The row number of each graph.
        smiles: The SMILES of each graph, if the input has them.
        errors: By row number, why each other row has no graph.
    """

    columns: pd.DataFrame
    graphs: Graphs
    rows: Sequence[int]
    smiles: Sequence[str] | None = None
    errors: Mapping[int, str] = field(default_factory=dict)

    def parsed(self) -> "Chunk":
        return self


@dataclass(frozen=True, eq=False)
class Unparsed:
    """A chunk whose SMILES are still text, so that another process can do the parsing."""

    columns: pd.DataFrame
    smiles: Sequence[str]
    featuriser: Featuriser
    errors: Mapping[int, str] = field(default_factory=dict)

    def parsed(self) -> Chunk:
        numbers = self.columns.index.tolist()
        texts = ["" if row in self.errors else text.strip() for row, text in zip(numbers, self.smiles, strict=True)]
        read = featurise(texts, self.featuriser)
        errors = {numbers[position]: reason for position, reason in read.errors.items()} | dict(self.errors)
        rows, smiles = (
            [numbers[position] for position in read.rows],
            [texts[position] for position in read.rows],
        )
        return Chunk(self.columns, read.graphs, rows, smiles, errors)


def read_input(data: Any, schema: Schema, trained: DataSettings | None = None, **options: Any) -> Iterator[Chunk]:
    """The rows of `data` in order, as a model with `schema` takes them. There is at least one chunk.

    A fault of the whole input, such as a missing SMILES column, is raised by this call. A SMILES that
    cannot be read is no such fault.

    Args:
        data: The path of a table, a DrugOOD file or a TU folder; the name of a set; a data frame; SMILES
            strings; PyG graphs; or a `Dataset`.
        trained: The model's settings. A generated set is made as in training, and the SMILES column of
            training is used if the input has one of that name.
        options: `smiles_column`, `sheet`, `encoding`, or what decides a generated set.
    """
    return (piece.parsed() for piece in read_pieces(data, schema, trained, **options))


def read_pieces(
    data: Any, schema: Schema, trained: DataSettings | None = None, **options: Any
) -> Iterator[Chunk | Unparsed]:
    """As `read_input`, but the caller calls `parsed` on each piece."""
    for key in sorted(options.keys() - {*_READING, *_GENERATING}):
        raise SettingsError(f"{key!r} does not apply to a model's input. {nearest(key, _READING + _GENERATING)}")
    settings = data_settings({key: getattr(trained, key) for key in _GENERATING if trained}, **options)

    def start(settings: DataSettings) -> Iterator[Chunk | Unparsed]:
        pieces = _pieces(data, schema, settings)
        return chain([next(pieces)], pieces)

    rereadable = isinstance(data, pd.DataFrame) or (isinstance(data, str | os.PathLike) and os.path.isfile(data))  # noqa: PTH113
    if rereadable and trained and trained.smiles_column and not settings.smiles_column:
        with suppress(DataError):
            return start(settings.model_copy(update={"smiles_column": trained.smiles_column}))
    return start(settings)


def _pieces(data: Any, schema: Schema, settings: DataSettings) -> Iterator[Chunk | Unparsed]:
    if isinstance(data, str | os.PathLike):
        data = locate(data, settings)
    if isinstance(data, Table):
        yield from _table(data, _featuriser(schema))
    elif isinstance(data, pd.DataFrame):
        column = frame_table(data, settings).smiles
        for start in range(0, max(len(data), 1), CHUNK_ROWS):
            frame = data.iloc[start : start + CHUNK_ROWS]
            frame = frame.set_axis(pd.RangeIndex(start, start + len(frame)))
            yield Unparsed(frame, [cell_text(value) for value in frame.iloc[:, column]], _featuriser(schema))
    elif isinstance(data, Dataset):
        parts = {name: rows.numpy() for name, rows in data.parts.items()}
        yield from _graphs(data.graphs, data.smiles, data.schema.featuriser, parts, schema)
    elif isinstance(data, Source):
        yield from _graphs(data.graphs, data.smiles, data.featuriser, data.splits.get(data.default_split), schema)
    elif not isinstance(data, Mapping | bytes) and (isinstance(data, Iterable) or hasattr(data, "__getitem__")):
        yield from _items(pyg.as_sequence(data), schema)
    else:
        raise DataError(f"Cannot read a {type(data).__name__}. Pass a path, a data frame, SMILES or PyG graphs.")


def _featuriser(schema: Schema) -> Featuriser:
    if schema.featuriser is None:
        raise DataError("This model was not trained on SMILES. Give it a named set, a TU folder or PyG graphs.")
    return schema.featuriser


def _batches(items: Iterable[Any]) -> Iterator[tuple[pd.RangeIndex, list[Any]]]:
    """Lists of items with their row numbers; one empty list if there is no item."""
    iterator, start = iter(items), 0
    while (batch := list(islice(iterator, CHUNK_ROWS))) or not start:
        yield pd.RangeIndex(start, start + len(batch)), batch
        start += CHUNK_ROWS


def _table(table: Table, featuriser: Featuriser) -> Iterator[Unparsed]:
    for note in table.notes:
        _log.info("%s", note)
    for index, rows in _batches(table.rows):
        frame = pd.DataFrame([row.cells for row in rows], index, list(table.columns), dtype=object)
        errors = {number: row.error for number, row in zip(index, rows, strict=True) if row.error}
        yield Unparsed(frame, [row.cells[table.smiles] for row in rows], featuriser, errors)


def _items(items: Iterable[Any], schema: Schema) -> Iterator[Chunk | Unparsed]:
    for index, batch in _batches(items):
        if not batch and schema.featuriser is None:
            raise DataError("There are no graphs in the input.")
        if all(isinstance(item, str) or pd.isna(item) is True for item in batch):
            smiles = [cell_text(item) for item in batch]
            yield Unparsed(pd.DataFrame({"smiles": smiles}, index, dtype=object), smiles, _featuriser(schema))
        else:
            yield Chunk(pd.DataFrame({"graph": index}, index), pyg.pack(batch, schema, index.start), index.tolist())


def _graphs(
    graphs: Graphs,
    smiles: Sequence[str] | None,
    made_by: Featuriser | None,
    parts: Parts | None,
    schema: Schema,
) -> Iterator[Chunk | Unparsed]:
    """A whole set. Its stored graphs are used, unless the model reads SMILES in another way."""
    frame = pd.DataFrame({"graph": np.arange(len(graphs))} | ({} if smiles is None else {"smiles": smiles}))
    if parts:
        frame["part"] = ""
        for name, rows in parts.items():
            frame.loc[rows, "part"] = name
    for index, _ in _batches(range(len(graphs))):
        columns = frame.iloc[index.start : index.stop]
        texts = None if smiles is None else smiles[index.start : index.stop]
        if texts is not None and schema.featuriser not in (None, made_by):
            yield Unparsed(columns, texts, _featuriser(schema))
        else:
            subset = graphs.subset(torch.arange(index.start, index.stop))
            yield Chunk(columns, pyg.conform(subset, schema), index.tolist(), texts)
