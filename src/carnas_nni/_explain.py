"""`explain`: each graph's causal subgraph and architecture, from one forward pass."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from carnas_nni._load import load
from carnas_nni.data.inputs import Chunk, read_input
from carnas_nni.errors import SettingsError
from carnas_nni.explaining.abilities import caveats, check_explainable, has_edge_scores
from carnas_nni.explaining.classes import Target
from carnas_nni.explaining.findings import LARGEST_PICTURE
from carnas_nni.explaining.output import PAGE, PICTURES, InFolder, InMemory
from carnas_nni.explaining.survey import Explained, Survey
from carnas_nni.explaining.tables import architecture_table, edge_table, empty_table, row_table
from carnas_nni.model import Model
from carnas_nni.reporting.explanation_page import write_explanation

_NAME_COLUMNS = ("name", "id", "title", "mol_id", "compound_id", "compound id", "cid")
_ERRORS_SHOWN = 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Explanation:
    """Tables over all rows of the input, which count from 0. Those in a folder are read on first use.

    Attributes:
        label: The model, named as an ensemble or a combination with the forest if it is one.
        explained: How many rows have a graph.
        unreadable: How many do not. `rows` gives the reasons.
        page: The page with the pictures, if there is a folder.
    """

    label: str
    explained: int
    unreadable: int
    page: Path | None
    _read: Callable[[str], pd.DataFrame | None] = field(repr=False)

    @cached_property
    def edges(self) -> pd.DataFrame | None:
        """`row`, `source`, `target`, `score`, `causal`: a line per bond. `None` for GRACES."""
        return self._read("edges")

    @cached_property
    def architectures(self) -> pd.DataFrame | None:
        """`row`, `layer`, `operator`, `weight`. `None` for CIGA, DIR and GSAT."""
        return self._read("architectures")

    @cached_property
    def fragments(self) -> pd.DataFrame | None:
        """How many graphs of each predicted class have each causal fragment. `None` for GRACES."""
        return self._read("fragments")

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`row`, `smiles`, `class`, `prediction`, `warning`, `error`: a line per row of the input."""
        return self._read("rows")


def _title(chunk: Chunk, row: int) -> str:
    cells = chunk.columns.loc[row].items()
    names = [str(cell) for column, cell in cells if str(column).lower() in _NAME_COLUMNS and str(cell)]
    return ": ".join([f"Row {row}", *names[:1]])


def _add_pictures(survey: Survey, explained: Explained, most: int) -> None:
    chunk = explained.chunk
    small = (chunk.graphs.node_counts <= LARGEST_PICTURE).nonzero().flatten().tolist()
    for graph in islice(small, most - len(survey.pictures)):
        caption = survey.target.describe(explained.seen.prediction[graph])
        survey.pictures.append(explained.picture(graph, _title(chunk, chunk.rows[graph]), caption))


def _run(
    chunks: Iterable[Chunk], survey: Survey, tables: InMemory | InFolder, pictures: int, bar: tqdm
) -> tuple[int, dict[int, str]]:
    """Fill `tables` and `survey`. Returns the number of unreadable rows, and the first few reasons."""
    model, target = survey.model, survey.target
    scored, choices = has_edge_scores(model.settings), model.choices
    unreadable, errors = 0, dict[int, str]()
    for name in ["edges"] * scored + ["architectures"] * bool(choices):
        tables.add(name, empty_table(name))
    for chunk in chunks:
        explained = Explained.of(model, chunk) if len(chunk.graphs) else None
        tables.add("rows", row_table(chunk, explained, model, target))
        unreadable += len(chunk.errors)
        errors.update(sorted(chunk.errors.items())[: _ERRORS_SHOWN - len(errors)])
        if explained is not None:
            survey.add(explained, target.of_predictions(explained.seen.prediction))
            if scored:
                tables.add("edges", edge_table(explained, model.schema.featuriser))
                _add_pictures(survey, explained, pictures)
            if choices:
                tables.add("architectures", architecture_table(explained, choices))
        bar.update(len(chunk.columns))
    if scored:
        tables.add("fragments", survey.tally.table())
    return unreadable, errors


def explain(
    model: Model | str | os.PathLike[str],
    data: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    target: str | None = None,
    pictures: int = 48,
    progress: bool = False,
    **options: Any,
) -> Explanation:
    """Score every bond, and give every graph's architecture. A row that cannot be read gets a reason.

    Args:
        model: A model or a run's folder, of the method carnas, ciga-v1, ciga-v2, dir, gsat or graces.
        data: SMILES strings, a data frame, the path of a file, the name of a set, or PyG graphs.
        out: A folder for the tables, the pictures and their page. An earlier explanation in it is replaced.
        target: The target by whose predicted class the graphs are grouped. Default: the first. Edge scores
            and architectures are the same for all targets.
        pictures: How many graphs are drawn in `out`, from the first row on.
        progress: Show a progress bar on standard error.
        options: How to read a table, such as `smiles_column`.

    Raises:
        CarnasError: The method explains nothing, or the input as a whole cannot be read.
    """
    model = model if isinstance(model, Model) else load(model)
    check_explainable(model.settings)
    if pictures < 0:
        raise SettingsError(f"pictures must be 0 or more, not {pictures}.")
    survey = Survey(model, Target.named(model.schema.task, target))
    chunks, notes = read_input(data, model.schema, model.settings, **options), caveats(model.settings)
    for note in notes:
        _log.info(note)
    with ExitStack() as stack:
        tables = InMemory() if out is None else InFolder(Path(out), stack)
        with tqdm(desc="explain", unit=" rows", disable=None if progress else True, leave=False) as bar:
            unreadable, errors = _run(chunks, survey, tables, 0 if out is None else pictures, bar)
        findings, page = survey.findings(), None
        if isinstance(tables, InFolder):
            tables.drop_stale()
            page, name = tables.folder / PAGE, Path(data).name if isinstance(data, str | os.PathLike) else None
            about = {"label": model.label, "data": name, "unreadable": unreadable, "errors": errors}
            write_explanation(page, tables.folder / PICTURES, findings, notes=notes, **about)
    return Explanation(model.label, findings.graphs, unreadable, page, tables.read)
