"""The schema of the data in an evaluator that the user wrote."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from carnas_nni.data.pyg import infer_features
from carnas_nni.errors import DataError
from carnas_nni.metrics import metrics_for
from carnas_nni.schema import Schema, Task, TaskKind


def _task(y: Tensor, kind: TaskKind | None) -> Task:
    """Labels are read as the user's own loss reads them: nothing is renumbered or rescaled."""
    known = y[~y.isnan()]
    if kind is None:
        if not y.is_floating_point() and y.shape[1] == 1 and known.min() >= 0:
            kind = "multiclass"
        else:
            kind = "binary" if ((known == 0) | (known == 1)).all() else "regression"
    names, metric = tuple(f"y{k}" for k in range(y.shape[1])), metrics_for(kind)[0]
    if kind == "regression":
        mean = y.double().nanmean(0).nan_to_num()
        scale = (y - mean).square().nanmean(0).sqrt().nan_to_num()
        scale = torch.where(scale > 0, scale, 1)
        return Task(kind=kind, names=names, metric=metric, mean=(*mean.tolist(),), scale=(*scale.tolist(),))
    classes = tuple(map(str, range(max(int(known.max()) + 1, 2))))
    return Task(kind=kind, names=names, metric=metric, classes=(classes,) * len(names))


def schema_of(loader: Any, kind: TaskKind | None) -> Schema:
    """Read one pass of `loader`, without moving the random state."""
    with torch.random.fork_rng(devices=[]):
        batches = list(loader)
    if not batches or not all(isinstance(batch, Data) and batch.y is not None for batch in batches):
        raise DataError("CARNAS needs a training loader that yields PyG batches with labels in `y`.")

    def joined(key: str) -> Tensor | None:
        if batches[0].get(key) is None:
            return None
        values = torch.cat([batch[key] for batch in batches])
        return values.unsqueeze(1) if values.dim() == 1 else values

    y = torch.cat([batch.y.reshape(batch.num_graphs if isinstance(batch, Batch) else 1, -1) for batch in batches])
    return Schema(nodes=infer_features(joined("x")), edges=infer_features(joined("edge_attr")), task=_task(y, kind))
