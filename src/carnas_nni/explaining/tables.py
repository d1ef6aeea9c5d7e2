"""The lines that one chunk adds to `edges.csv`, `architectures.csv` and `rows.csv`."""

import numpy as np
import pandas as pd

from carnas_nni.data.inputs import Chunk
from carnas_nni.data.molecules import atom_numbers, is_smiles
from carnas_nni.explaining.classes import Target
from carnas_nni.explaining.survey import Explained
from carnas_nni.model import Model
from carnas_nni.schema import Featuriser

# The type of each column, for tables without lines and for reading the files back.
COLUMNS: dict[str, dict[str, type]] = {
    "edges": {"row": int, "source": int, "target": int, "score": float, "causal": bool},
    "architectures": {"row": int, "layer": str, "operator": str, "weight": float},
    "rows": {"row": int, "smiles": str, "class": str, "prediction": float, "warning": str, "error": str},
    "fragments": {"class": str, "fragment": str},
}


def empty_table(name: str) -> pd.DataFrame:
    return pd.DataFrame({column: pd.Series(dtype=kind) for column, kind in COLUMNS[name].items()})


def _may_lose_atoms(smiles: str, featuriser: Featuriser) -> bool:
    """A test on the text that spares most molecules a second parse."""
    return any(mark in smiles for mark in ("[H", "[0", "[#")) or (featuriser.salts == "largest" and "." in smiles)


def edge_table(explained: Explained, featuriser: Featuriser | None) -> pd.DataFrame:
    """One line per bond. Atoms are numbered as the SMILES lists them, with its `[H]` atoms and salts."""
    chunk, bonds = explained.chunk, explained.bonds
    assert bonds is not None
    ends = bonds.ends.copy()
    for graph, smiles in enumerate(chunk.smiles or ()):
        if featuriser and _may_lose_atoms(smiles, featuriser) and is_smiles(smiles):
            ends[bonds.span(graph)] = np.array(atom_numbers(smiles, featuriser))[ends[bonds.span(graph)]]
    return pd.DataFrame(
        {
            "row": np.repeat(chunk.rows, np.diff(bonds.ptr)),
            "source": ends[:, 0],
            "target": ends[:, 1],
            "score": bonds.score,
            "causal": bonds.causal,
        }
    )


def architecture_table(explained: Explained, choices: dict[str, list[str]]) -> pd.DataFrame:
    rows, weights = explained.chunk.rows, explained.seen.architecture
    layers, operators = zip(*((layer, str(op)) for layer, ops in choices.items() for op in ops), strict=True)
    return pd.DataFrame(
        {
            "row": np.repeat(rows, len(layers)),
            "layer": layers * len(rows),
            "operator": operators * len(rows),
            "weight": np.hstack([weights[layer] for layer in choices]).flatten(),
        }
    )


def row_table(chunk: Chunk, explained: Explained | None, model: Model, target: Target) -> pd.DataFrame:
    """One line per row of the input, readable or not."""
    table = empty_table("rows").reindex(chunk.columns.index)
    table["row"] = table.index
    table["error"] = pd.Series(dict(chunk.errors), dtype=str)
    if explained is not None:
        prediction, index = explained.seen.prediction, list(chunk.rows)
        table["smiles"] = pd.Series(chunk.smiles or "", index)
        table["class"] = pd.Series(np.array(target.classes)[target.of_predictions(prediction)], index)
        table["prediction"] = pd.Series(target.values(prediction), index)
        table["warning"] = pd.Series(model.warnings(chunk.graphs, prediction), index)
    return table.fillna({column: "" for column, kind in COLUMNS["rows"].items() if kind is str})
