"""From a name, a file or PyG graphs to a `Dataset`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.data import ogb, spmotif
from carnas_nni.data.dataset import Dataset
from carnas_nni.schema import Schema


def load_dataset(data: Any, settings: DataSettings | None = None, **options: Any) -> Dataset:
    """Read, label and split `data`."""
    if isinstance(data, Dataset):
        return data
    settings = (settings or DataSettings()).model_copy(update=options)
    if data in ogb.SETS:
        source = ogb.read(data, Path(os.environ["CARNAS_DATA"]) / data.replace("-", "_"))
    else:
        source = spmotif.read(data, settings)
    parts = {name: torch.from_numpy(rows) for name, rows in source.splits[source.default_split].items()}
    task = source.task.model_copy(update={"metric": settings.metric or source.task.metric})
    if task.kind == "regression":
        y = np.asarray(source.graphs.y)[parts["train"]]
        task = task.model_copy(update={"mean": tuple(y.mean(0).tolist()), "scale": tuple(y.std(0).tolist())})
    schema = Schema(nodes=source.nodes, edges=source.edges, task=task, featuriser=source.featuriser)
    return Dataset(source.name, source.graphs, schema, parts, source.smiles)
