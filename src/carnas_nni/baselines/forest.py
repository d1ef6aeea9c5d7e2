"""A random forest on Morgan counts, kept as plain arrays so that it is stored without pickle."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from rdkit.Chem import rdFingerprintGenerator
from scipy import sparse

from carnas_nni.data.molecules import parse_accepted
from carnas_nni.schema import Schema, Task

RADIUS, BITS = 2, 2048
_ROWS_AT_ONCE = 512


def morgan_counts(smiles: Sequence[str], schema: Schema) -> np.ndarray:
    """`[molecules, BITS]` uint8."""
    assert schema.featuriser is not None
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS, fpSize=BITS)
    counts = np.zeros((len(smiles), BITS), np.uint8)
    for row, text in enumerate(smiles):
        counts[row] = generator.GetCountFingerprintAsNumPy(parse_accepted(text, schema.featuriser)).clip(max=255)
    return counts


@dataclass(frozen=True)
class Grove:
    """Trees that predict the output columns `columns`, with all their nodes in one table.

    Attributes:
        roots: `[trees]`, the first node of each.
        children: `[nodes, 2]`, for a count at most and above `threshold`. A leaf holds `-1 - row of values`.
        values: `[leaves, columns]`.
    """

    columns: np.ndarray
    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    values: np.ndarray

    @classmethod
    def from_sklearn(cls, forest: Any, columns: np.ndarray) -> "Grove":
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = sizes.cumsum() - sizes
        children = np.concatenate([np.stack([tree.children_left, tree.children_right], 1) for tree in trees])
        leaf = children[:, 0] < 0
        children += roots.repeat(sizes)[:, None]
        children[leaf] = -1 - np.arange(leaf.sum())[:, None]
        return cls(
            columns=columns,
            roots=roots.astype(np.int32),
            children=children.astype(np.int32),
            feature=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int16),
            threshold=np.concatenate([tree.threshold for tree in trees]).clip(0).astype(np.uint8),
            values=np.concatenate([tree.value[tree.children_left < 0, :, 0] for tree in trees], dtype=np.float32),
        )

    def predict(self, counts: np.ndarray) -> np.ndarray:
        node = np.tile(self.roots, len(counts))
        moving = np.arange(len(node))
        while len(moving):
            at = node[moving]
            above = counts[moving // len(self.roots), self.feature[at]] > self.threshold[at]
            node[moving] = at = self.children[at, above.astype(np.intp)]
            moving = moving[at >= 0]
        return self.values[-1 - node].reshape(len(counts), len(self.roots), -1).mean(1, dtype=np.float64)


def _targets(y: np.ndarray, task: Task) -> np.ndarray:
    """`[G, outputs]`: class indicators, on which squared error splits as Gini does, or standardised values."""
    if task.kind == "multiclass":
        return np.where(np.isnan(y), np.nan, y == np.arange(task.outputs))
    return (y - task.mean) / task.scale if task.kind == "regression" else y


@dataclass(frozen=True)
class Forest:
    """One grove for each group of outputs that are known for the same molecules."""

    schema: Schema
    groves: tuple[Grove, ...]

    @classmethod
    def fit(cls, smiles: Sequence[str], y: np.ndarray, schema: Schema, trees: int, seed: int, jobs: int) -> "Forest":
        from sklearn.ensemble import RandomForestRegressor

        counts, targets = sparse.csr_array(morgan_counts(smiles, schema)), _targets(y, schema.task)
        masks, group = np.unique(~np.isnan(targets), axis=1, return_inverse=True)
        share = 0.3 if schema.task.kind == "regression" else "sqrt"
        groves = []
        for k, known in enumerate(masks.T):
            if known.any():
                columns = np.flatnonzero(group == k)
                labels = targets[known][:, columns]
                forest = RandomForestRegressor(trees, max_features=share, random_state=seed, n_jobs=jobs)
                forest.fit(counts[known], labels[:, 0] if len(columns) == 1 else labels)
                groves.append(Grove.from_sklearn(forest, columns))
        return cls(schema, tuple(groves))

    def predict(self, smiles: Sequence[str]) -> np.ndarray:
        """`[molecules, outputs]`: probabilities, or values in the user's units."""
        task = self.schema.task
        out = np.full((len(smiles), task.outputs), 0.5 if task.kind == "binary" else 0.0)
        for start in range(0, len(smiles), _ROWS_AT_ONCE):
            counts = morgan_counts(smiles[start : start + _ROWS_AT_ONCE], self.schema)
            for grove in self.groves:
                out[start : start + _ROWS_AT_ONCE, grove.columns] = grove.predict(counts)
        return out * task.scale + task.mean if task.kind == "regression" else out

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"{k}.{f.name}": getattr(grove, f.name) for k, grove in enumerate(self.groves) for f in fields(Grove)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], schema: Schema) -> "Forest":
        names = [f.name for f in fields(Grove)]
        count = len(arrays) // len(names)
        return cls(schema, tuple(Grove(*(arrays[f"{k}.{name}"] for name in names)) for k in range(count)))
