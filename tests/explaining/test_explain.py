import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from explaining.models import molecule_model, untrained
from rdkit import Chem
from torch_geometric.data import Data
from toys import BINARY, tiny_motifs

from carnas_nni import CarnasError, explain, predict, save
from carnas_nni.cli import main
from carnas_nni.data.inputs import CHUNK_ROWS

ANILIDE = "CC(=O)Nc1ccccc1"


@pytest.fixture(scope="module")
def model():
    return molecule_model(t=0.4)


@pytest.fixture(scope="module")
def run(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    save(model, folder)
    return folder


def pairs(edges):
    return [tuple(sorted(pair)) for pair in edges[["source", "target"]].values.tolist()]


def by_pair(edges, column="score"):
    return dict(zip(pairs(edges), edges[column], strict=True))


def test_the_command_covers_every_row(run, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out"
    source.write_text("id,Smiles\n1,[Ne]\n2,c1ccc\n3,CO\n\n4,\n5,FC(F)(F)(F)F\n6,c1ccc2[nH]ccc2c1\n7,[K+].[I-]\n")
    result = CliRunner().invoke(main, ["explain", str(run), str(source), "--out", str(out), "--pictures", "3"])
    assert "explained 4 of 7 rows" in result.stdout and str(out / "explanation.html") in result.stdout
    edges, weights, rows = (pd.read_csv(out / f"{name}.csv") for name in ("edges", "architectures", "rows"))
    assert list(edges) == ["row", "source", "target", "score", "causal"]
    assert edges.groupby("row").size().to_dict() == {2: 1, 5: 10}
    assert list(weights) == ["row", "layer", "operator", "weight"]
    assert weights["row"].unique().tolist() == [0, 2, 5, 6]
    assert np.allclose(weights.groupby(["row", "layer"])["weight"].sum(), 1)
    assert rows["error"].notna().tolist() == rows["prediction"].isna().tolist() == [0, 1, 0, 1, 1, 0, 0]
    assert {path.name for path in (out / "pictures").iterdir()} == {"row-0.svg", "row-2.svg", "row-5.svg"}


def test_a_cut_ring_is_drawn_intact_and_quietly(model, tmp_path, capfd):
    edges = explain(model, ["c1ccc2[nH]ccc2c1"], tmp_path).edges
    bonds = Chem.MolFromSmiles("c1ccc2[nH]ccc2c1").GetBonds()
    assert edges[["source", "target"]].values.tolist() == [[b.GetBeginAtomIdx(), b.GetEndAtomIdx()] for b in bonds]
    assert 4 <= edges["causal"].sum() < 10
    assert edges["score"][edges["causal"]].min() > edges["score"][~edges["causal"]].max()
    svg = (tmp_path / "pictures" / "row-0.svg").read_text()
    assert all(f"bond-{k} " in svg for k in range(10))
    assert capfd.readouterr() == ("", "")


def test_neither_company_nor_atom_order_matters(model):
    other = "c1ccccc1NC(C)=O"
    alone, crowd = explain(model, [ANILIDE]), explain(model, [other, *["C" * 30] * 200])
    match = Chem.MolFromSmiles(other).GetSubstructMatch(Chem.MolFromSmiles(ANILIDE))
    moved = alone.edges.assign(**{end: np.array(match)[alone.edges[end]] for end in ("source", "target")})
    first = crowd.edges.query("row == 0")
    assert by_pair(moved) == pytest.approx(by_pair(first), abs=1e-5)
    assert by_pair(moved, "causal") == by_pair(first, "causal")
    assert np.allclose(alone.architectures["weight"], crowd.architectures.query("row == 0")["weight"], atol=1e-5)
    assert set(alone.fragments["fragment"]) == set(explain(model, [other]).fragments["fragment"])


@pytest.mark.parametrize(
    ("smiles", "salts", "bonds"),
    [
        ("[H]OC([H])([H])N", "keep", [(1, 2), (2, 5)]),
        ("[2H]OC", "keep", [(0, 1), (1, 2)]),
        ("OO.NCC", "keep", [(0, 1), (2, 3), (3, 4)]),
        ("OO.NCC", "largest", [(2, 3), (3, 4)]),
    ],
)
def test_atoms_are_numbered_as_written(smiles, salts, bonds):
    assert pairs(explain(molecule_model(salts=salts), [smiles]).edges) == bonds


def test_rows_keep_their_numbers_across_chunks(model, tmp_path):
    smiles = ["?"] * CHUNK_ROWS + ["CO"] * CHUNK_ROWS + ["CCN"]
    stored, held = explain(model, smiles, tmp_path, pictures=1), explain(model, smiles)
    assert stored.edges["row"].tolist() == [*range(CHUNK_ROWS, 2 * CHUNK_ROWS), 2 * CHUNK_ROWS, 2 * CHUNK_ROWS]
    assert stored.fragments.query("fragment == 'CO'")["graphs"].sum() >= CHUNK_ROWS
    for name in ("edges", "architectures", "rows", "fragments"):
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(held, name), check_dtype=False)


@pytest.mark.parametrize("smiles", [[], ["?"], ["[Ne]"]])
def test_input_without_a_bond_gives_an_empty_table(model, smiles, tmp_path):
    found = explain(model, smiles, tmp_path)
    assert found.edges.empty and found.fragments.empty and len(found.rows) == len(smiles)


def test_predictions_are_those_of_predict():
    task = BINARY.model_copy(update={"names": ("a", "b"), "classes": (("0", "1"), ("=no", "=yes"))})
    model, smiles = molecule_model(task), [ANILIDE, "CCO"]
    assert np.allclose(explain(model, smiles, target="b").rows["prediction"], predict(model, smiles)["pred_b"])
    with pytest.raises(CarnasError, match="no target 'c'"):
        explain(model, smiles, target="c")


def test_text_cannot_run_as_a_formula(tmp_path):
    explain(molecule_model(BINARY.model_copy(update={"classes": (("=no", "=yes"),)}), method="dir"), ["CC"], tmp_path)
    for name in ("rows", "fragments"):
        assert pd.read_csv(tmp_path / f"{name}.csv")["class"][0] in ("'=no", "'=yes")


@pytest.mark.parametrize("method", ["ciga-v1", "ciga-v2", "dir", "gsat", "graces"])
def test_each_method_gives_what_it_has(method):
    found = explain(molecule_model(method=method), [ANILIDE])
    assert (found.edges is None) == (found.fragments is None) == (found.architectures is not None)
    assert (found.edges is None) == (method == "graces")


def test_a_method_without_explanations_is_refused(tmp_path):
    with pytest.raises(CarnasError, match="gin model has neither"):
        explain(molecule_model(method="gin"), [ANILIDE], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_ensemble_is_named_as_one(tmp_path):
    found = explain(molecule_model(method="dir", ensemble=2), [ANILIDE], tmp_path)
    assert found.label == "dir x2" and "means over 2 networks" in found.page.read_text()


def test_only_an_earlier_explanation_is_replaced(tmp_path):
    model, edges = molecule_model(method="gsat"), tmp_path / "edges.csv"
    edges.write_text("mine")
    with pytest.raises(CarnasError, match="not from an earlier explanation"):
        explain(model, ["CO"], tmp_path)
    assert edges.read_text() == "mine"
    edges.unlink()
    explain(model, ["CO", "CN"], tmp_path)
    explain(molecule_model(method="graces"), ["CO"], tmp_path)
    left = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {"architectures.csv", "rows.csv", "explanation.html"}


def test_other_graphs_get_a_line_per_pair_of_nodes(tmp_path):
    motifs = tiny_motifs()
    model = untrained(motifs.schema, motifs.graphs, method="dir")
    tangle = Data(torch.rand(5, 4), torch.tensor([[0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 2, 0]]))
    lone = Data(torch.rand(1, 4), torch.zeros(2, 0, dtype=torch.long))
    assert pairs(explain(model, [lone, tangle], tmp_path).edges) == [(0, 1), (1, 2), (2, 2), (0, 3)]
    assert (tmp_path / "pictures" / "row-1.svg").read_text().count("<circle") == 5


def test_an_overflow_is_named_and_leaves_no_files(tmp_path):
    model = molecule_model()
    for weight in model.members[0].network.parameters():
        weight.data.fill_(3e38)
    with pytest.raises(CarnasError, match="Row 1: the prediction is not finite"):
        explain(model, ["?", ANILIDE], tmp_path)
    assert not list(tmp_path.iterdir())


def test_neither_nni_nor_lightning_nor_pyplot_is_imported(run, tmp_path):
    code = (
        "import sys, carnas_nni, carnas_nni.reporting.run_page, carnas_nni.reporting.gathering;"
        "carnas_nni.explain(sys.argv[1], ['CCO'], sys.argv[2]);"
        "print({'nni', 'pytorch_lightning', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code, run, tmp_path], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
