"""SPMotif (Wu et al., ICLR 2022): a motif decides the class, and in training a base merely tends to agree.

A graph is a base, a five-node motif, one edge that joins them, and noise edges. Edges run from the lower
to the higher node number.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.data.graphs import Graphs, both_ways, concatenate, pointers
from carnas_nni.data.source import Source
from carnas_nni.errors import DataError
from carnas_nni.schema import Features, Task

NAME = re.compile(r"spmotif(?:-(struc|mixed))?-(\d*\.?\d+)(-undirected)?")
_MOTIFS = {
    "cycle": [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)],
    "house": [(0, 1), (1, 2), (2, 3), (3, 4), (0, 4), (1, 4)],
    "crane": [(0, 1), (0, 3), (1, 2), (2, 3), (3, 4), (1, 4)],
}
_TREE, _LADDER, _WHEEL = range(3)  # Class k favours base k.
_EDGES_PER_NOISE_EDGE = 20
_FEATURES = 4

# Per base, the least and greatest size: a tree's height, a ladder's rungs, a wheel's nodes.
_SMALL = ((3, 3), (8, 11), (15, 19))
_LOW_TREES = ((0, 2), (8, 11), (15, 19))
_LARGE = ((3, 5), (30, 49), (60, 79))


@dataclass(frozen=True)
class _Recipe:
    """One part. `stream` keeps its random numbers apart from those of the others; `sizes` is per class."""

    stream: int
    per_class: int
    sizes: tuple[tuple[tuple[int, int], ...], ...]
    bias: float = 1 / 3


def read(name: str, settings: DataSettings) -> Source:
    """Generate `spmotif-<b>`, `spmotif-struc-<b>` or `spmotif-mixed-<b>`, perhaps with `-undirected`."""
    match = NAME.fullmatch(name.lower())
    if not match or float(match[2]) > 1:
        raise DataError(
            f"{name!r} is not an SPMotif set. Write spmotif-<b> with a bias from 0 to 1, such as "
            "spmotif-0.9, spmotif-0.9-undirected, spmotif-struc-0.9 or spmotif-mixed-0.9."
        )
    build, bias, undirected = match[1], float(match[2]), match[3]
    small, large = (_SMALL,) * 3, (_LARGE,) * 3
    tests = 1000 if build else 2000
    recipes = {
        "train": _Recipe(0, 3000, (_SMALL, _LOW_TREES, _LOW_TREES) if build else small, bias),
        "valid": _Recipe(1, 1000, small) if settings.spmotif_valid == "small" else _Recipe(4, 1000, large),
        "test": _Recipe(2, tests, large),
        "test_small": _Recipe(3, tests, small),
    }
    pieces = [_part(recipe, settings, mixed=build == "mixed") for recipe in recipes.values()]
    graphs = concatenate(pieces)
    rows = np.split(np.arange(len(graphs)), np.cumsum([len(piece) for piece in pieces])[:-1])
    return Source(
        name=f"spmotif-{build + '-' if build else ''}{bias:g}{undirected or ''}",
        graphs=_with_reverse_edges(graphs) if undirected else graphs,
        nodes=Features(floats=_FEATURES, mean=(0.0,) * _FEATURES, scale=(1.0,) * _FEATURES),  # As published.
        edges=Features(),
        task=Task(kind="multiclass", names=("motif",), metric="accuracy", classes=(tuple(_MOTIFS),)),
        default_split="given",
        splits={"given": dict(zip(recipes, rows, strict=True))},
    )


def _part(recipe: _Recipe, settings: DataSettings, mixed: bool) -> Graphs:
    rng = np.random.default_rng([settings.split_seed, recipe.stream])
    label = np.arange(3).repeat(max(1, round(recipe.per_class * settings.spmotif_scale)))
    base = _biased(label, recipe.bias, rng)
    low, high = np.array(recipe.sizes)[label, base].T
    size = rng.integers(low, high, endpoint=True)
    branching = np.where(base == _TREE, rng.integers(2, 4, len(label)), 0)
    kinds, counts = np.unique(np.stack([label, base, size, branching], 1), axis=0, return_counts=True)
    groups = [
        _group(kind[0], _base(*kind[1:]), count, rng)
        for kind, count in zip(kinds.tolist(), counts.tolist(), strict=True)
    ]
    graphs = concatenate(groups).subset(torch.from_numpy(rng.permutation(len(label))))
    if not mixed:
        return graphs
    assert graphs.y is not None
    value = torch.from_numpy(_biased(graphs.y[:, 0].long().numpy(), recipe.bias, rng)).float()
    return replace(graphs, x=value.repeat_interleave(graphs.node_counts)[:, None].repeat(1, _FEATURES))


def _biased(label: np.ndarray, bias: float, rng: np.random.Generator) -> np.ndarray:
    """The label with probability `bias`, else one of the other two values."""
    return (label + rng.choice(3, len(label), p=[bias, (1 - bias) / 2, (1 - bias) / 2])) % 3


def _base(base: int, size: int, branching: int) -> tuple[int, list[tuple[int, int]]]:
    """The node count and the edges of a base."""
    if base == _TREE:
        nodes = (branching ** (size + 1) - 1) // (branching - 1)
        return nodes, [((child - 1) // branching, child) for child in range(1, nodes)]
    if base == _LADDER:
        rails = [(node, node + 1) for node in range(2 * size - 1) if node != size - 1]
        return 2 * size, rails + [(node, node + size) for node in range(size)]
    rim = [(node, node + 1) for node in range(1, size - 1)] + [(1, size - 1)]
    return size, rim + [(0, node) for node in range(1, size)]


def _group(label: int, base: tuple[int, list[tuple[int, int]]], count: int, rng: np.random.Generator) -> Graphs:
    """`count` graphs with one motif and one base. The edge from u to v is held as u * nodes + v."""
    first, base_edges = base
    nodes = first + 5
    motif = [(first + u, first + v) for u, v in list(_MOTIFS.values())[label]]
    shared = np.array([u * nodes + v for u, v in base_edges + motif])
    keys = np.column_stack([np.tile(shared, (count, 1)), rng.integers(first, size=count) * nodes + first])
    for _ in range(keys.shape[1] // _EDGES_PER_NOISE_EDGE):
        noise = _free_pairs(keys, nodes, rng)
        keys = np.column_stack([keys, np.where(noise // nodes < first, noise, -1)])  # The motif stays as it is.
    keys.sort(axis=1)
    edge_index = torch.from_numpy(np.stack(np.divmod(keys[keys >= 0], nodes)))
    return Graphs(
        x=torch.from_numpy(rng.random((count * nodes, _FEATURES), dtype=np.float32)),
        edge_index=edge_index,
        node_ptr=torch.arange(count + 1) * nodes,
        edge_ptr=pointers(torch.from_numpy((keys >= 0).sum(1))),
        y=torch.full((count, 1), float(label)),
        edge_truth=edge_index[0] >= first,
    )


def _free_pairs(keys: np.ndarray, nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Per graph, a uniform pair of distinct nodes that are not yet adjacent."""
    pairs = np.empty(len(keys), dtype=np.int64)
    waiting = np.arange(len(keys))
    while len(waiting):
        u, v = np.sort(rng.integers(nodes, size=(2, len(waiting))), axis=0)
        pairs[waiting] = u * nodes + v
        waiting = waiting[(u == v) | (keys[waiting] == pairs[waiting, None]).any(1)]
    return pairs


def _with_reverse_edges(graphs: Graphs) -> Graphs:
    assert graphs.edge_truth is not None
    return replace(
        graphs,
        edge_index=both_ways(graphs.edge_index.T),
        edge_ptr=2 * graphs.edge_ptr,
        edge_truth=graphs.edge_truth.repeat_interleave(2),
    )
