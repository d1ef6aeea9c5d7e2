"""Sets in the text format of the TU collection (Morris et al., 2020)."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.data import labels, stored
from carnas_nni.data.graphs import Graphs, pointers
from carnas_nni.data.header import find_column
from carnas_nni.data.pyg import infer_features
from carnas_nni.data.source import Parts, Source
from carnas_nni.errors import DataError

_SIZE_SHIFTED = ("NCI1", "NCI109", "PROTEINS", "DD")
SETS = (
    *_SIZE_SHIFTED,
    *("MUTAG", "Mutagenicity", "AIDS", "BZR", "COX2", "DHFR", "ENZYMES", "FRANKENSTEIN", "PTC_MR"),
    *("COLLAB", "IMDB-BINARY", "IMDB-MULTI", "REDDIT-BINARY", "REDDIT-MULTI-5K"),
)
_URL = "https://www.chrsmrrs.com/graphkerneldatasets"
_INDICATOR = "_graph_indicator.txt"


def obtain(name: str, settings: DataSettings) -> Source:
    url = f"{os.environ.get('CARNAS_TU_URL', _URL).rstrip('/')}/{name}.zip"
    # The download is judged under the default settings, so that a user's mistake does not discard it.
    source = stored.obtain(name, url, lambda folder: read(folder, DataSettings()))
    folder = stored.find(name)
    return read(folder, settings) if folder and (settings.task or settings.targets or settings.positive) else source


def read(folder: Path, settings: DataSettings) -> Source:
    """The set whose files are in `folder` or in its `raw`."""
    found = [path for place in (folder / "raw", folder) for path in sorted(place.glob(f"*{_INDICATOR}*"))]
    names = {path.name.partition(_INDICATOR)[0] for path in found}
    if len(names) != 1:
        raise DataError(
            f"{folder} must hold one TU set, with NAME_A.txt and NAME{_INDICATOR}, but it holds {len(names)}. "
            "For a table, give the path of the file."
        )
    [name] = names

    def table(part: str, dtype: type, rows: int | None = None) -> np.ndarray | None:
        paths = [found[0].with_name(f"{name}_{part}.txt{ending}") for ending in ("", ".gz")]
        path = next((path for path in paths if path.exists()), None)
        values = None if path is None else stored.read_array(path, dtype)
        if values is not None and rows not in (None, len(values)):
            raise DataError(f"{path} has {len(values):,} lines, but the other files call for {rows:,}.")
        return values

    def features(owner: str, rows: int) -> torch.Tensor | None:
        values = table(f"{owner}_labels", np.int64, rows)
        values = table(f"{owner}_attributes", np.float32, rows) if values is None else values
        if values is not None and not np.isfinite(values).all():
            raise DataError(f"{folder}: {name}_{owner}_attributes.txt has a gap or an infinite value.")
        return None if values is None else torch.from_numpy(values)

    graph_of, pairs = table("graph_indicator", np.int64), table("A", np.int64)
    if graph_of is None or pairs is None:
        raise DataError(f"{folder} must hold both {name}_A.txt and {name}{_INDICATOR}.")
    graphs, order = _structure(f"{folder}: {name}", graph_of[:, 0] - 1, pairs - 1)
    x, edge_attr = features("node", len(graph_of)), features("edge", len(pairs))
    marks = table("edge_gt", np.int64, len(pairs))
    graphs = replace(
        graphs,
        x=graphs.x if x is None else x,
        edge_attr=None if edge_attr is None else edge_attr[order],
        edge_truth=None if marks is None else torch.from_numpy(marks[order, 0] != 0),
    )
    classes = table("graph_labels", np.float64, len(graphs))
    y = table("graph_attributes", np.float64, len(graphs)) if classes is None else classes
    source = Source(
        name=name,
        graphs=graphs,
        nodes=infer_features(graphs.x),
        edges=infer_features(graphs.edge_attr),
        task=None,
        default_split="random",
    )
    if y is None:
        return source
    source = _labelled(source, y, classes is not None, settings)
    own = _size_split(folder, len(graphs))
    return replace(source, default_split="size" if own or name in _SIZE_SHIFTED else "random", splits=own)


def _structure(prefix: str, graph_of: np.ndarray, pairs: np.ndarray) -> tuple[Graphs, np.ndarray]:
    """The graphs without features, and the line of `A` that each of their edges comes from."""
    if not len(graph_of) or graph_of[0] != 0 or not np.isin(np.diff(graph_of), (0, 1)).all():
        raise DataError(f"{prefix}{_INDICATOR} must number the graphs 1, 2, ... in order, without a gap.")
    if len(pairs) and (pairs.shape[1] != 2 or pairs.min() < 0 or pairs.max() >= len(graph_of)):
        raise DataError(f"{prefix}_A.txt must have two node numbers a line, from 1 to {len(graph_of):,}.")
    pairs = pairs.reshape(-1, 2)
    owner = graph_of[pairs[:, 0]]
    if (crossing := owner != graph_of[pairs[:, 1]]).any():
        raise DataError(f"{prefix}_A.txt, line {crossing.argmax() + 1}: the edge joins two graphs.")
    order = np.argsort(owner, kind="stable")
    node_ptr = pointers(torch.from_numpy(np.bincount(graph_of)))
    graphs = Graphs(
        x=torch.zeros(len(graph_of), 0),
        edge_index=(torch.from_numpy(pairs[order]).T - node_ptr[owner[order]]).contiguous(),
        node_ptr=node_ptr,
        edge_ptr=pointers(torch.from_numpy(np.bincount(owner, minlength=len(node_ptr) - 1))),
    )
    return graphs, order


def _labelled(source: Source, y: np.ndarray, are_classes: bool, settings: DataSettings) -> Source:
    names = ["label"] if y.shape[1] == 1 else [f"label{index}" for index in range(y.shape[1])]
    chosen = [find_column(source.name, names, name) for name in settings.targets or ()] or range(len(names))
    columns = [labels.number_column(names[index], y[:, index], are_classes) for index in chosen]
    encoded = labels.encode(source.name, columns, settings)
    task, graphs = encoded.task, replace(source.graphs, y=torch.from_numpy(encoded.y))
    if source.name in _SIZE_SHIFTED and task.kind == "binary":
        task = task.model_copy(update={"metric": "mcc"})  # The majority class flips between train and test.
    if source.name == "Mutagenicity" and graphs.edge_truth is not None:  # Nitro and amino explain mutagens only.
        mutagen = torch.from_numpy(y[:, 0] == 0).repeat_interleave(graphs.edge_counts)
        graphs = replace(graphs, edge_truth=graphs.edge_truth & mutagen)
    return replace(source, graphs=graphs, task=task, notes=encoded.notes)


def _size_split(folder: Path, count: int) -> dict[str, Parts]:
    for place in (folder / "size_split", folder):
        if (place / "train_idx.txt").exists():
            files = {"train": "train", "valid": "val", "test": "test"}
            parts = {part: stored.read_array(place / f"{file}_idx.txt")[:, 0] for part, file in files.items()}
            stored.check_parts(place, parts, count)
            return {"size": parts}
    return {}
