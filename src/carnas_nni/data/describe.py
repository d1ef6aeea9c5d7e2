"""How the parts of a data set differ."""

import numpy as np
import pandas as pd

from carnas_nni.data.dataset import Dataset
from carnas_nni.schema import Task

_CLASSES_SHOWN = 6


def describe_parts(dataset: Dataset) -> pd.DataFrame:
    """One row per part: `part`, `graphs`, `mean nodes`, `mean edges` and `labels`.

    Molecules count each bond once. Other graphs count each stored direction of an edge.
    """
    graphs = dataset.graphs
    directions = 2 if dataset.schema.featuriser else 1
    return pd.DataFrame(
        {
            "part": name,
            "graphs": len(rows),
            "mean nodes": round(graphs.node_counts[rows].double().mean().item(), 1),
            "mean edges": round(graphs.edge_counts[rows].double().mean().item() / directions, 1),
            "labels": _labels(dataset.schema.task, np.asarray(graphs.y)[rows.numpy()]),
        }
        for name, rows in dataset.parts.items()
    )


def _labels(task: Task, y: np.ndarray) -> str:
    known = y[~np.isnan(y)].astype(np.float64)
    if not known.size:
        return "none"
    if task.kind == "binary":
        summary = f"{known.mean():.1%} positive"
    elif task.kind == "multiclass":
        shares = np.bincount(known.astype(int), minlength=task.outputs) / known.size
        shown = [f"{name} {share:.0%}" for name, share in zip(task.classes[0], shares, strict=True)]
        summary = ", ".join(shown) if len(shown) <= _CLASSES_SHOWN else f"{(shares > 0).sum()} classes"
    elif len(task.names) == 1:
        summary = f"mean {known.mean():.3g}, sd {known.std():.3g}"
    else:
        means = [f"{np.nanmean(column):.3g}" if (~np.isnan(column)).any() else "none" for column in y.T]
        summary = f"means {', '.join(means[:_CLASSES_SHOWN])}{', ...' * (len(means) > _CLASSES_SHOWN)}"
    return summary if known.size == y.size else f"{summary}; {1 - known.size / y.size:.1%} missing"
