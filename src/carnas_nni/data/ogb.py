"""OGB's molecule sets, read from their raw files, and OGB's evaluator."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from carnas_nni.data.graphs import Graphs, both_ways, pointers
from carnas_nni.data.source import Source
from carnas_nni.errors import DataError
from carnas_nni.metrics import score
from carnas_nni.schema import Features, Featuriser, Metric, Task

ATOMS = Features(codes=(119, 12, 12, 10, 6, 6, 2, 2))
BONDS = Features(codes=(5, 6, 2))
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


def read(name: str, folder: Path) -> Source:
    def table(path: str, dtype: type = np.int64) -> np.ndarray:
        return pd.read_csv(
            folder / f"{path}.csv.gz", header=None, dtype=dtype, skip_blank_lines=False
        ).to_numpy(copy=True)

    mapping = pd.read_csv(folder / "mapping/mol.csv.gz", dtype=str, keep_default_na=False)
    y = table("raw/graph-label", np.float32)
    graphs = Graphs(
        x=torch.from_numpy(np.delete(table("raw/node-feat"), _CHIRALITY, axis=1)).contiguous(),
        edge_index=both_ways(torch.from_numpy(table("raw/edge"))),
        node_ptr=pointers(torch.from_numpy(table("raw/num-node-list")[:, 0])),
        edge_ptr=pointers(2 * torch.from_numpy(table("raw/num-edge-list")[:, 0])),
        edge_attr=torch.from_numpy(table("raw/edge-feat")).repeat_interleave(2, dim=0).contiguous(),
        y=torch.from_numpy(y).contiguous(),
    )
    if len(graphs) != len(mapping):
        raise DataError(f"{folder} is damaged.")
    return Source(
        name=name,
        graphs=graphs,
        nodes=ATOMS,
        edges=BONDS,
        task=_task(name, tuple(mapping.columns[: y.shape[1]])),
        default_split="scaffold",
        splits={"scaffold": {p: table(f"split/scaffold/{p}")[:, 0] for p in ("train", "valid", "test")}},
        featuriser=Featuriser(),
        smiles=mapping["smiles"].str.strip().tolist(),
    )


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
