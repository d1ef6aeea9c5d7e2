"""From a `Source` to a `Dataset`: split it, check that it can be trained on, and standardise it."""

import numpy as np
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.data import splits
from carnas_nni.data.dataset import Dataset
from carnas_nni.data.header import listing
from carnas_nni.data.source import Parts, Source
from carnas_nni.errors import DataError, SettingsError, nearest
from carnas_nni.metrics import check_metric, score
from carnas_nni.schema import Features, Featuriser, Schema, Task

_TINY = 50  # With fewer graphs, a random split takes over where the default one fails.


def assemble(source: Source, settings: DataSettings) -> Dataset:
    graphs = source.graphs
    if source.task is None or graphs.y is None:
        raise DataError(f"{source.name} has no labels to train on.")
    if len(graphs) < len(splits.PARTS):
        raise DataError(f"{source.name} has {len(graphs)} graphs. It takes 3 to train, validate and test.")
    task = source.task.model_copy(update={"metric": settings.metric or source.task.metric})
    check_metric(task.kind, task.metric)
    y = graphs.y.numpy()
    parts, notes = _split(source, task, y, settings)
    train = graphs.subset(torch.from_numpy(parts["train"]))
    if task.kind == "regression":
        task = task.model_copy(update=_moments(y[parts["train"]]))
    elif task.kind == "binary":
        task = task.model_copy(update={"base_rates": _moments(y[parts["train"]])["mean"]})
    schema = Schema(
        nodes=_standardised(source.nodes, train.x),
        edges=_standardised(source.edges, train.edge_attr),
        task=task,
        featuriser=source.featuriser,
    )
    return Dataset(
        name=source.name,
        graphs=graphs,
        schema=schema,
        parts={name: torch.from_numpy(rows) for name, rows in parts.items()},
        smiles=source.smiles if source.featuriser else None,
        notes=(*source.notes, *notes, *_undefined_notes(task, y, parts)),
    )


def _split(source: Source, task: Task, y: np.ndarray, settings: DataSettings) -> tuple[Parts, list[str]]:
    name, seed = settings.split or source.default_split, settings.split_seed
    if name not in source.splits and name not in splits.RULES:
        choices = dict.fromkeys([*source.splits, *splits.RULES])
        raise SettingsError(f"{source.name} has no split {name!r}. {nearest(name, choices)}")
    notes = []
    may_fall_back = settings.split is None and name == "scaffold" and name not in source.splits
    if name in source.splits:
        parts = dict(source.splits[name])
        notes.append(f"Split: {name}, as it comes with the data.")
        if not len(parts["valid"]) and len(train := parts["train"]):
            parts |= {n: train[rows] for n, rows in splits.at_random(task, y[train], seed, ["valid"]).items()}
            notes.append("It has no validation part, so a random tenth of the training part is held out.")
    elif name == "scaffold":
        if source.smiles is None:
            raise SettingsError(f"{source.name} has no SMILES for a scaffold split. Use random or size.")
        keys = splits.scaffolds(source.smiles, source.featuriser or Featuriser())
        count = len(set(keys))
        parts = {} if may_fall_back and count < 3 else dict(splits.by_scaffold(keys, source.stand_ins))
        if may_fall_back and (not parts or (len(y) < _TINY and _fault(task, y, parts))):
            name, parts = "random", dict(splits.at_random(task, y, seed))
            notes.append(
                f"Split: random, since the molecules ({len(y):,}) or scaffolds ({count:,}) are too few to split "
                "by scaffold. The test score says little about new scaffolds."
            )
        else:
            notes.append(f"Split: scaffold, over {count:,} scaffolds.")
    elif name == "size":
        parts = dict(splits.by_size(source.graphs.node_counts.numpy(), seed))
        notes.append("Split: size. The smaller half trains and validates, and the largest tenth tests.")
    else:
        parts = dict(splits.at_random(task, y, seed))
        notes.append(f"Split: random, with split_seed {seed}.")
    if fault := _fault(task, y, parts):
        fix = "Add labelled graphs" if name == "random" else "Use --split random, or give a split of your own"
        needs = "; a binary task needs at least 2 of one class and 3 of the other" * (
            name == "random" and task.kind == "binary"
        )
        raise DataError(f"{source.name}: under the split {name!r}, {fault}. {fix}{needs}.")
    if unused := len(y) - sum(map(len, parts.values())):
        notes.append(f"{unused:,} graphs are in no part.")
    return parts, notes


def _defined(task: Task, y: np.ndarray) -> np.ndarray:
    """Per target, whether the metric has a value on these labels."""
    per_task = score(task, y, np.zeros((len(y), task.outputs))).per_task
    return np.array([value is not None for value in per_task])


def _learnable(task: Task, y: np.ndarray) -> np.ndarray:
    """Per target, whether there is a label, and for classes whether there are two."""
    if task.kind == "regression":
        return ~np.isnan(y).all(0)
    return np.fmax.reduce(y) > np.fmin.reduce(y)


def _fault(task: Task, y: np.ndarray, parts: Parts) -> str | None:
    """Why training on these parts would be of no use."""
    for name, rows in parts.items():
        if not len(rows):
            return f"the part {name!r} is empty"
    lack = "no labels" if task.kind == "regression" else "one class or no labels"
    if not _defined(task, y[parts["valid"]]).any():
        return f"no validation task can be scored by {task.metric}: each has {lack} there"
    if not _learnable(task, y[parts["train"]]).any():
        return f"there is nothing to learn: each task has {lack} in the training part"
    return None


def _undefined_notes(task: Task, y: np.ndarray, parts: Parts) -> list[str]:
    notes = []
    for name, rows in parts.items():
        usable = (_learnable if name == "train" else _defined)(task, y[rows])
        if lacking := [target for target, fine in zip(task.names, usable, strict=True) if not fine]:
            outcome = "cannot be learnt" if name == "train" else f"{task.metric} is undefined"
            notes.append(f"One class or no labels in {name}, so {outcome}: {listing(lacking)}.")
    return notes


def _moments(values: np.ndarray) -> dict[str, tuple[float, ...]]:
    """Per column the mean and the standard deviation, or 0 and 1 where there is none."""
    masked = np.ma.masked_invalid(values.astype(np.float64))
    if not len(values):
        return {"mean": (0.0,) * values.shape[1], "scale": (1.0,) * values.shape[1]}
    mean, spread = np.ma.filled(masked.mean(0), 0.0), np.ma.filled(masked.std(0), 0.0)
    scale = np.where(spread > 1e-7 * np.abs(mean), spread, 1.0)
    return {"mean": tuple(mean.tolist()), "scale": tuple(scale.tolist())}


def _standardised(features: Features, values: torch.Tensor | None) -> Features:
    """Float columns get the training part's moments, unless they have some or hold only 0 and 1."""
    if not features.floats or features.mean or values is None:
        return features
    moments = _moments(values.numpy())
    flags = ((values == 0) | (values == 1)).all(0).tolist()  # A rare flag would be blown up.
    return features.model_copy(
        update={
            key: tuple(neutral if flag else value for flag, value in zip(flags, moments[key], strict=True))
            for key, neutral in (("mean", 0.0), ("scale", 1.0))
        }
    )
