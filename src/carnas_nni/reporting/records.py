"""The files that pages are made from, checked as they are read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import pandas as pd
from pydantic import BaseModel, ValidationError

from carnas_nni.errors import StorageError
from carnas_nni.explaining.findings import Findings
from carnas_nni.files import read_json
from carnas_nni.schema import Frozen, Metric

OBSERVATIONS = "report.json"
_FORMAT = 1
Record = TypeVar("Record", bound=BaseModel)


class PartFacts(Frozen):
    """One part of the data.

    Attributes:
        sizes: How many graphs have each number of nodes.
        unusual: The share of graphs that are larger than all in training, or have features unseen there.
        similarity: For a sample of molecules, the Tanimoto similarity to the nearest training molecule.
    """

    graphs: int
    mean_nodes: float
    mean_edges: float
    labels: str
    sizes: dict[int, int]
    unusual: float
    similarity: tuple[float, ...] = ()


class Observations(Frozen):
    """`report.json`. `findings` are from a sample of `part`, and `references` molecules stand for training."""

    format_version: Literal[1] = 1
    parts: dict[str, PartFacts]
    references: int
    notes: tuple[str, ...]
    part: str
    findings: Findings | None


class Scores(BaseModel):
    value: float | None
    constant: float | None
    per_task: list[float | None] = []
    constant_per_task: list[float | None] = []


class PartScores(BaseModel):
    graphs: int
    coverage: str
    edge_roc_auc: float | None = None
    architecture_std: float | None = None
    same_top_operator: float | None = None
    with_mean_architecture: float | None = None
    roc_auc: Scores | None = None
    average_precision: Scores | None = None
    accuracy: Scores | None = None
    mcc: Scores | None = None
    rmse: Scores | None = None
    mae: Scores | None = None
    pooled_roc_auc: Scores | None = None


class RunScores(BaseModel):
    """`metrics.json`."""

    data: str
    method: str
    seed: int
    metric: Metric
    targets: list[str]
    seconds: float
    cpu_seconds_per_epoch: float | None
    parts: dict[str, PartScores]


class Study(BaseModel):
    """`study.json`."""

    data: str
    method: str
    metric: str
    direction: Literal["maximize", "minimize"]
    ranges: dict[str, dict[str, Any]] = {}
    best_trial: int | None = None
    best_params: dict[str, Any] | None = None
    importances: dict[str, float] | None = None


class ComparisonRow(BaseModel):
    dataset: str
    method: str
    metric: str | None
    seeds: int
    mean: float | None
    std: float | None
    seconds: float | None
    difference: float | None
    low: float | None
    high: float | None


class Comparison(BaseModel):
    """`comparison.json`."""

    reference: str | None
    notes: list[str]
    rows: list[ComparisonRow]


def read_record(path: Path, kind: type[Record]) -> Record:
    content = read_json(path)
    found = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(found, int) and found > _FORMAT:
        raise StorageError(f"{path} has format {found}, newer than this version reads: upgrade carnas-nni.")
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "content"
        raise StorageError(f"{path} is damaged: {where}: {problem['msg']}.") from None


def read_table(path: Path, needed: Mapping[str, type]) -> pd.DataFrame:
    """A CSV file with at least the columns `needed`, of those types. Only an empty cell is missing."""
    try:
        table = pd.read_csv(path, dtype=dict(needed), keep_default_na=False, na_values=[""])
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise StorageError(f"{path} is damaged: {error}") from error
    if missing := [column for column in needed if column not in table]:
        raise StorageError(f"{path} is damaged: it has no column {missing[0]!r}.")
    return table
