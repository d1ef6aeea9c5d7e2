"""OGB's molecule sets, read from their raw files, and OGB's evaluator."""

import os
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from carnas_nni.config.data import DataSettings
from carnas_nni.data import molecules, splits, stored
from carnas_nni.data.graphs import Graphs, both_ways, pointers
from carnas_nni.data.header import find_column
from carnas_nni.data.source import Source
from carnas_nni.errors import DataError
from carnas_nni.metrics import score
from carnas_nni.schema import Featuriser, Metric, Task

_URL = "https://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download"
_CHIRALITY = 1

SETS: dict[str, Metric] = {
    "ogbg-molbace": "roc_auc",
    "ogbg-molbbbp": "roc_auc",
    "ogbg-molchembl": "roc_auc",
    "ogbg-molclintox": "roc_auc",
    "ogbg-molesol": "rmse",
    "ogbg-molfreesolv": "rmse",
    "ogbg-molhiv": "roc_auc",
    "ogbg-mollipo": "rmse",
    "ogbg-molmuv": "average_precision",
    "ogbg-molpcba": "average_precision",
    "ogbg-molsider": "roc_auc",
    "ogbg-moltox21": "roc_auc",
    "ogbg-moltoxcast": "roc_auc",
}


def obtain(name: str) -> Source:
    archive = "lipophilicity" if name == "ogbg-mollipo" else name.removeprefix("ogbg-mol")
    url = f"{os.environ.get('CARNAS_OGB_URL', _URL).rstrip('/')}/{archive}.zip"
    return stored.obtain(name.replace("-", "_"), url, lambda folder: read(name, folder))


def read(name: str, folder: Path) -> Source:
    """The stored graphs, not new ones from the SMILES: today's RDKit sees a few molecules differently."""

    def table(path: str) -> np.ndarray:
        return stored.read_array(folder / f"{path}.csv.gz")

    x, bonds, bond_codes = table("raw/node-feat"), table("raw/edge"), table("raw/edge-feat")
    atom_counts, bond_counts = table("raw/num-node-list")[:, 0], table("raw/num-edge-list")[:, 0]
    y = stored.read_array(folder / "raw/graph-label.csv.gz", np.float32, keep_blank=True)
    mapping = _mapping(folder / "mapping/mol.csv.gz")
    if not (
        len(atom_counts) == len(bond_counts) == len(y) == len(mapping)
        and x.shape == (atom_counts.sum(), molecules.ATOMS.columns + 1)
        and bonds.shape == (bond_counts.sum(), 2)
        and bond_codes.shape == (len(bonds), molecules.BONDS.columns)
        and ((bonds >= 0) & (bonds < atom_counts.repeat(bond_counts)[:, None])).all()
    ):
        raise DataError(f"The files in {folder} do not agree in size. Remove the folder to fetch it again.")
    parts = {part: table(f"split/scaffold/{part}")[:, 0] for part in splits.PARTS}
    stored.check_parts(folder / "split", parts, len(y))
    graphs = Graphs(
        x=torch.from_numpy(np.delete(x, _CHIRALITY, axis=1)).contiguous(),
        edge_index=both_ways(torch.from_numpy(bonds)),
        node_ptr=pointers(torch.from_numpy(atom_counts)),
        edge_ptr=pointers(2 * torch.from_numpy(bond_counts)),
        edge_attr=torch.from_numpy(bond_codes).repeat_interleave(2, dim=0),
        y=torch.from_numpy(y),
    )
    names = [column for column in mapping.columns if column not in ("smiles", "mol_id")]
    return Source(
        name=name,
        graphs=graphs,
        nodes=molecules.ATOMS,
        edges=molecules.BONDS,
        task=_task(name, tuple(names if len(names) == y.shape[1] else (f"y{i}" for i in range(y.shape[1])))),
        default_split="scaffold",
        splits={"scaffold": parts},
        featuriser=Featuriser(),
        smiles=mapping["smiles"].str.strip().tolist(),
    )


def with_targets(source: Source, settings: DataSettings) -> Source:
    """`source` with only the targets that the user chose."""
    task, y = source.task, source.graphs.y
    if not settings.targets or task is None or y is None:
        return source
    chosen = list(dict.fromkeys(find_column(source.name, task.names, name) for name in settings.targets))
    task = _task(source.name, tuple(task.names[index] for index in chosen))
    return replace(source, task=task, graphs=replace(source.graphs, y=y[:, chosen]))


def _mapping(path: Path) -> pd.DataFrame:
    try:
        mapping = pd.read_csv(path, dtype=str, keep_default_na=False)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {error}. Remove the set's folder to fetch it again.") from error
    if "smiles" not in mapping:
        raise DataError(f"{path} has no column 'smiles'. Remove the set's folder to fetch it again.")
    return mapping


def _task(name: str, names: tuple[str, ...]) -> Task:
    if SETS[name] == "rmse":
        return Task(kind="regression", names=names, metric="rmse")
    return Task(kind="binary", names=names, metric=SETS[name], classes=(("0", "1"),) * len(names))


def official_score(name: str, y: np.ndarray, pred: np.ndarray) -> float | None:
    """The score by OGB's own evaluator, in the set's own metric `SETS[name]`.

    `None` if `name` is not an ogbg-mol set, if `y` holds only some of its tasks, or if no task is defined.
    """
    if name not in SETS or score(_task(name, ("",) * y.shape[1]), y, pred).value is None:
        return None
    # Importing ogb starts a thread that asks a package index for news, without a timeout, if it finds this.
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    from ogb.graphproppred import Evaluator

    evaluator = Evaluator(name)
    if evaluator.num_tasks != y.shape[1]:
        return None
    return float(evaluator.eval({"y_true": y, "y_pred": pred})[evaluator.eval_metric])
