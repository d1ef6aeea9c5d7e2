"""From a name, a file or PyG graphs to a `Dataset`."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from carnas_nni.config.data import DataSettings
from carnas_nni.config.sources import data_settings
from carnas_nni.data import drugood, labelled_table, pyg
from carnas_nni.data.assemble import assemble
from carnas_nni.data.dataset import Dataset
from carnas_nni.data.locate import is_drugood, locate
from carnas_nni.data.source import Source
from carnas_nni.data.table import Table, frame_table
from carnas_nni.errors import DataError, SettingsError


def load_dataset(data: Any, settings: DataSettings | None = None, **options: Any) -> Dataset:
    """Read, label and split `data`.

    Args:
        data: The name of a set (`ogbg-molbace`, `spmotif-0.9`, `NCI1`); the path of a table of SMILES, a
            DrugOOD file or a TU folder; a data frame; a PyG data set or list of `Data`, or a mapping of
            `train`, `valid` and `test` to such. A `Dataset` is returned as it is.
        options: Fields of `DataSettings`, such as `targets` and `split`. They override `settings`.

    Raises:
        DataError: If the data cannot be read, or if no validation task could be scored.
        SettingsError: If an option is unknown or does not fit the data.
    """
    settings = data_settings(dict(settings or {}), **options)
    if isinstance(data, Dataset):
        if options:
            raise SettingsError(f"{data.name} is already read and split, so {', '.join(options)} cannot apply.")
        return data
    if isinstance(data, pd.DataFrame):
        found: Source | Table = frame_table(data, settings)
    elif isinstance(data, str | os.PathLike):
        settings = drugood.with_defaults(settings) if is_drugood(data) else settings
        found = locate(data, settings)
    elif isinstance(data, Iterable) or hasattr(data, "__getitem__"):
        found = pyg.read(data, settings)
    else:
        raise DataError(f"Cannot train on a {type(data).__name__}. Pass a name, a path, a data frame or PyG graphs.")
    if isinstance(found, Table):
        return assemble(labelled_table.read(found, settings), settings)
    _check_applies(found, settings)
    return assemble(found, settings)


def _check_applies(source: Source, settings: DataSettings) -> None:
    """Refuse a setting that would change the result for a table, but that `source` was read without."""
    task = source.task
    if task is None:
        return
    unheeded = {
        "salts": settings.salts != "keep" and source.smiles is not None,
        "task": settings.task not in (None, task.kind),
        "targets": bool(settings.targets)
        and len(task.names) == 1
        and source.name.startswith("spmotif")
        and settings.targets != task.names,
        "positive": bool(settings.positive) and source.name.startswith(("ogbg-", "spmotif")),
    }
    for key in (key for key, fault in unheeded.items() if fault):
        raise SettingsError(f"`{key}` cannot be changed for {source.name}, which is {task.kind} and comes as graphs.")
