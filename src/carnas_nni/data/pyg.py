"""PyG's `Data` objects as packed graphs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from carnas_nni.config.data import DataSettings
from carnas_nni.data import labels, limits, splits
from carnas_nni.data.graphs import Graphs, pointers
from carnas_nni.data.header import find_column
from carnas_nni.data.source import Parts, Source
from carnas_nni.errors import DataError
from carnas_nni.schema import Features, Schema


def infer_features(tensor: Tensor | None) -> Features:
    """What the columns of `x` or `edge_attr` are. Integers are codes as they stand, from 0 to the largest."""
    if tensor is None or (tensor.dim() > 1 and not tensor.shape[1]):
        return Features()
    table = tensor[:, None] if tensor.dim() == 1 else tensor
    if table.is_floating_point():
        return Features(floats=table.shape[1])
    if not len(table):
        return Features(codes=(1,) * table.shape[1])
    table = table.long()
    if table.min() < 0 or table.max() >= limits.CODES:
        raise DataError(
            f"Integer features are codes from 0 to {limits.CODES - 1:,}, but these run from {int(table.min())} "
            f"to {int(table.max())}. Renumber them, or convert them to floats if they are amounts."
        )
    return Features(codes=tuple((table.amax(0) + 1).tolist()))


def pack(graphs: Iterable[Data], schema: Schema, first: int = 0) -> Graphs:
    """Graphs without labels, as a model with `schema` takes them. Messages count them from `first`."""
    return conform(_pack(list(graphs), first), schema)


def conform(graphs: Graphs, schema: Schema) -> Graphs:
    """`graphs` with the dtypes of `schema`, or an error if their columns are not the model's."""
    hint = " Pass SMILES to a model of molecules." if schema.featuriser else ""
    edge_attr = graphs.edge_attr
    if not graphs.edge_index.shape[1]:
        edge_attr = torch.zeros(0, schema.edges.columns, dtype=torch.int64)
    edge_attr = _conform(edge_attr, schema.edges, "edge", hint)
    x = _conform(graphs.x, schema.nodes, "node", hint)
    return replace(graphs, x=graphs.x if x is None else x, edge_attr=edge_attr)


def _conform(values: Tensor | None, features: Features, owner: str, hint: str) -> Tensor | None:
    columns = 0 if values is None else values.shape[1]
    floats = values is not None and values.is_floating_point()
    if columns != features.columns or (floats and features.codes):
        raise DataError(
            f"The model takes {features.columns} {'integer ' * bool(features.codes)}{owner} features, but the "
            f"graphs have {columns}{' floats' * (floats and columns > 0)}.{hint}"
        )
    if values is None or not columns:
        return None
    return values.float() if features.floats else values


def as_sequence(data: Any) -> Iterable[Any]:
    """The graphs of a data set, a list, a batch or a single `Data`."""
    if isinstance(data, Batch):
        return data.to_data_list()
    return [data] if isinstance(data, Data) else data


def read(data: Any, settings: DataSettings) -> Source:
    """A data set or list of `Data`, or a mapping of part names to such."""
    given: dict[str, Parts] = {}
    if isinstance(data, Mapping):
        items: list[Data] = []
        names: list[str] = []
        for key, part in data.items():
            if (name := splits.part_name(str(key))) is None:
                raise DataError(f"{key!r} is not a part. The keys must be train, valid and test.")
            items += list(as_sequence(part))
            names += [name] * (len(items) - len(names))
        given["given"] = splits.by_name(names)
    else:
        items = list(as_sequence(data))
        # A slice of an OGB data set still reports the split of the whole.
        if hasattr(data, "get_idx_split") and getattr(data, "_indices", None) is None:
            given["given"] = {name: np.asarray(rows, np.int64) for name, rows in data.get_idx_split().items()}
    if not items:
        raise DataError("There are no graphs to train on.")
    graphs = _pack(items, 0)
    if settings.split and settings.split not in splits.RULES and settings.split in items[0]:
        given[settings.split] = _attribute_split(items, settings.split)
    encoded = labels.encode("The data", _targets(items, settings), settings)
    smiles = [getattr(item, "smiles", None) for item in items]
    has_smiles = all(isinstance(text, str) for text in smiles)
    unused = [key for key in ("pos", "edge_weight", "z") if key in items[0]]
    notes = [f"Only x, edge_index, edge_attr and y are used, not {', '.join(unused)}."] * bool(unused)
    return Source(
        name=str(getattr(data, "name", None) or "graphs"),
        graphs=replace(graphs, y=torch.from_numpy(encoded.y)),
        nodes=infer_features(graphs.x),
        edges=infer_features(graphs.edge_attr),
        task=encoded.task,
        default_split="given" if "given" in given else "scaffold" if has_smiles else "random",
        splits=given,
        smiles=[str(text) for text in smiles] if has_smiles else None,
        notes=(*encoded.notes, *notes),
    )


def _attribute_split(items: Sequence[Data], key: str) -> Parts:
    names = [splits.part_name(str(getattr(item, key, ""))) for item in items]
    if None in names:
        raise DataError(f"Graph {names.index(None)}: `{key}` is not train, valid or test.")
    return splits.by_name(names)


def _targets(items: Sequence[Data], settings: DataSettings) -> list[labels.Column]:
    rows = []
    for number, item in enumerate(items):
        try:
            rows.append(torch.as_tensor(item.y).detach().cpu().flatten())
        except (TypeError, ValueError, RuntimeError) as error:
            raise DataError(f"Graph {number} has no numbers in `y`. Use NaN for a missing label.") from error
        if len(rows[-1]) != len(rows[0]) or not len(rows[0]):
            raise DataError(
                f"Graph {number} has {len(rows[-1])} labels in `y`, and graph 0 has {len(rows[0])}. "
                "Each graph needs one label per target, not per node."
            )
    y = torch.stack([row.double() for row in rows]).numpy()
    if (infinite := np.abs(y) > np.finfo(np.float32).max).any():
        raise DataError(f"Graph {infinite.any(1).argmax()} has an infinite label. Use NaN for a missing one.")
    names = ["y"] if y.shape[1] == 1 else [f"y{index}" for index in range(y.shape[1])]
    chosen = [find_column("The data", names, name) for name in settings.targets or ()] or range(len(names))
    are_classes = not any(row.is_floating_point() for row in rows if not row.isnan().all())
    return [labels.number_column(names[index], y[:, index], are_classes) for index in chosen]


def _pack(items: Sequence[Data], first: int) -> Graphs:
    xs, edge_indexes, edge_attrs = [], [], []
    for number, item in enumerate(items, first):
        if not isinstance(item, Data):
            raise DataError(f"Graph {number} is a {type(item).__name__}, not a torch_geometric.data.Data.")
        nodes = item.num_nodes if item.x is None else len(item.x)
        if not nodes:
            raise DataError(f"Graph {number} has no nodes. Give it `x` or `num_nodes`.")
        edge_index = _edge_index(item, nodes, number)
        xs.append(_table(item.x, nodes, "x", number))
        edge_indexes.append(edge_index)
        edges = edge_index.shape[1]
        edge_attrs.append(_table(item.edge_attr, edges, "edge_attr", number) if edges else None)
    edge_attr = _join(edge_attrs, "edge_attr", first)
    truths = [getattr(item, "edge_truth", None) for item in items]
    marked = all(t is not None and t.shape == e.shape[1:] for t, e in zip(truths, edge_indexes, strict=True))
    return Graphs(
        x=_join(xs, "x", first),
        edge_index=torch.cat([torch.zeros(2, 0, dtype=torch.int64), *edge_indexes], dim=1),
        node_ptr=pointers(torch.tensor([len(x) for x in xs], dtype=torch.int64)),
        edge_ptr=pointers(torch.tensor([edges.shape[1] for edges in edge_indexes], dtype=torch.int64)),
        edge_attr=edge_attr if edge_attr.shape[1] else None,
        edge_truth=torch.cat([t.cpu().bool() for t in truths if t is not None]) if items and marked else None,
    )


def _edge_index(item: Data, nodes: int, number: int) -> Tensor:
    if item.edge_index is None and ("adj_t" in item or "adj" in item):
        raise DataError(f"Graph {number} has an adjacency matrix. Give its edges as `edge_index`.")
    edge_index = torch.as_tensor([] if item.edge_index is None else item.edge_index).cpu()
    if not edge_index.numel():
        return torch.zeros(2, 0, dtype=torch.int64)
    if edge_index.dim() != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
        raise DataError(
            f"Graph {number}: `edge_index` must be integers of shape [2, edges], "
            f"not {edge_index.dtype} of shape {list(edge_index.shape)}."
        )
    if edge_index.min() < 0 or edge_index.max() >= nodes:
        raise DataError(f"Graph {number}: `edge_index` names a node outside 0 to {nodes - 1}.")
    return edge_index.long()


def _table(values: Any, rows: int, key: str, number: int) -> Tensor:
    """`[rows, columns]`, as int64 or float32."""
    if values is None:
        return torch.zeros(rows, 0)
    table = torch.as_tensor(values).detach().cpu().to_dense()
    if table.dim() not in (1, 2) or len(table) != rows:
        raise DataError(f"Graph {number}: `{key}` must have the shape [{rows}, columns], not {list(table.shape)}.")
    table = table[:, None] if table.dim() == 1 else table
    if not table.is_floating_point():
        return table.long()
    if not table.float().isfinite().all():
        raise DataError(f"Graph {number}: `{key}` holds NaN or infinity. Fill in those values.")
    return table.float()


def _join(tables: Sequence[Tensor | None], key: str, first: int) -> Tensor:
    present = {number: table for number, table in enumerate(tables, first) if table is not None}
    kinds = {(table.shape[1], table.dtype): number for number, table in reversed(present.items())}
    if len(kinds) > 1:
        seen = " and ".join(f"graph {n} has {width} columns of {dtype}" for (width, dtype), n in kinds.items())
        raise DataError(f"`{key}` must be alike in all graphs, but {seen}.")
    return torch.cat(list(present.values())) if present else torch.zeros(0, 0)
