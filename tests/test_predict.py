import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from data.samples import ACID, MOLECULES, path_graphs, tu_files, write_csv, write_tu
from sklearn.metrics import roc_auc_score
from toys import write_molecules

from carnas_nni import CarnasError, load, load_dataset, predict, save, search
from carnas_nni.cli import main
from carnas_nni.data.inputs import CHUNK_ROWS, read_input
from carnas_nni.data.molecules import featurise
from carnas_nni.domain import Domain
from carnas_nni.schema import Featuriser

SMALL = {"epochs": 1, "width": 8, "progress": False, "device": "cpu"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    table = write_csv(folder / "t.csv", parent=MOLECULES, acid=[("no", "yes")[y] for y in ACID])
    search(table, folder / "run", smiles_column="parent", salts="largest", **SMALL)
    return folder / "run"


@pytest.fixture(scope="module")
def model(run):
    return load(run)


def read(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_every_row_comes_back_in_order(run, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("id,Smiles\n1,[Ne]\n2,c1ccc\n3,CO\n\n4,\n5,FC(F)(F)(F)F\n6,[K+].[I-]\n7,CC,O\n")
    result = CliRunner().invoke(main, ["predict", str(run), str(source), "--out", str(out)])
    assert "7 (4 with an error" in result.stdout and "probability of 'yes'" in result.stdout
    header, *rows = read(out)
    assert header == ["id", "Smiles", "pred_acid", "warning", "error"]
    assert [row[0] for row in rows] == list("1234567")
    assert [bool(row[2]) for row in rows] == [not row[4] for row in rows] == [1, 0, 1, 0, 0, 1, 0]
    assert "Ne" in rows[0][3]


def test_other_columns_pass_through_but_cannot_run_as_formulas(model, tmp_path):
    cells = ["007", "1.10", "NA", ' a, "b"\nc ', "\u4e59\u9187", "-1.5", "=1+1", "@x"]
    source = tmp_path / "in.csv"
    with source.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows([["=x", "smiles", "n", "n"], *([c, "CCO", 1, 2] for c in cells)])
    header, *rows = read(predict(model, source, tmp_path / "out.tsv").path, "\t")
    assert header[:4] == ["'=x", "smiles", "n", "n"]
    assert [row[:4] for row in rows] == [[c, "CCO", "1", "2"] for c in [*cells[:6], "'=1+1", "'@x"]]


def test_its_own_output_is_input_again(model, tmp_path):
    path = write_csv(tmp_path / "0.csv", smiles=["CCO"])
    for name in ("1.csv.gz", "2.csv", "3.csv"):
        path = predict(model, path, tmp_path / name).path
    header, row = read(path)
    assert len(set(header)) == len(header) == 10
    assert len({row[header.index(f"{'input_' * n}pred_acid")] for n in range(3)}) == 1


def test_a_prediction_depends_on_the_molecule_alone(model):
    alone = predict(model, ["CC(=O)Nc1ccccc1"])["pred_acid"][0]
    among = predict(model, [*("C" * n for n in range(20, 60)), "c1ccccc1NC(C)=O", "Cl.CC(=O)Nc1ccccc1"])
    assert among["pred_acid"][-2:].tolist() == pytest.approx([alone, alone], abs=1e-5)


def test_all_kinds_of_input_agree(model, tmp_path):
    smiles = MOLECULES[:9]
    frame = pd.DataFrame({"smiles": "C", "parent": smiles, "n": range(9)}, index=list("abcdefghi"))
    frame.to_excel(tmp_path / "in.xlsx")
    (tmp_path / "in.smi").write_text("".join(f"{text} a name\n" for text in smiles))
    (tmp_path / "in.txt").write_text("\n".join(smiles))
    expected = predict(model, smiles)["pred_acid"].tolist()
    for data in (frame, frame["parent"], iter(smiles), *tmp_path.iterdir()):
        assert predict(model, data)["pred_acid"].tolist() == pytest.approx(expected, abs=1e-6)
    pd.testing.assert_frame_equal(predict(model, frame)[frame.columns], frame)


@pytest.mark.parametrize("smiles", [[], [None, "?"]])
def test_input_without_a_readable_row(model, smiles, tmp_path):
    written = predict(model, smiles, tmp_path / "out.csv")
    assert written.rows == written.errors == len(read(written.path)) - 1 == len(smiles)


def test_workers_write_the_same_file(model, tmp_path):
    count = 3 * CHUNK_ROWS + 5
    source = write_csv(tmp_path / "in.csv", id=range(count), smiles=(["CO", "x", "CCN"] * count)[:count])
    one, two = (pd.read_csv(predict(model, source, tmp_path / f"{n}.csv", workers=n).path) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert one["id"].tolist() == list(range(count))
    assert one["pred_acid"].isna().tolist() == [row % 3 == 1 for row in range(count)]


def test_input_is_read_a_chunk_at_a_time(model):
    source = iter(["C"] * 10 * CHUNK_ROWS)
    assert len(next(read_input(source, model.schema)).graphs) == CHUNK_ROWS
    assert len(list(source)) == 9 * CHUNK_ROWS


def test_a_failure_halfway_leaves_the_old_output(model, tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text("smiles\n" + "C\n" * 2 * CHUNK_ROWS + '"C\n')
    out.write_text("old")
    with pytest.raises(CarnasError, match=f"line {2 * CHUNK_ROWS + 2}"):
        predict(model, source, out)
    assert (out.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)


@pytest.mark.parametrize(
    ("out", "message"),
    [("in.csv", "is the input"), ("link.csv", "is the input"), (".", "not a file"), ("out.xlsx", ".csv or .tsv")],
)
def test_outputs_that_are_refused(run, tmp_path, out, message):
    source = write_csv(tmp_path / "in.csv", smiles=["CCO"])
    (tmp_path / "link.csv").symlink_to(source)
    result = CliRunner().invoke(main, ["predict", str(run), str(source), "--out", str(tmp_path / out)])
    assert result.exit_code == 1 and message in result.stderr
    assert source.read_text() == "smiles\nCCO\n"


def test_an_ensemble_of_classes_on_graphs(tmp_path):
    graphs = path_graphs(x=torch.arange, y=lambda i: 5 + i % 3)
    model = search(graphs, ensemble=2, **SMALL).model
    table = predict(model, graphs)
    assert list(table) == ["graph", "pred_y", "prob_5", "prob_6", "prob_7", "spread_y", "warning", "error"]
    assert table.filter(like="prob_").sum(axis=1).tolist() == pytest.approx([1] * 30)
    assert (table.filter(like="prob_").idxmax(axis=1) == "prob_" + table["pred_y"]).all()
    assert (table["spread_y"] > 0).all()
    unlabelled = {name: text for name, text in tu_files().items() if "graph_labels" not in name}
    assert predict(model, write_tu(tmp_path / "toy", unlabelled))["warning"].astype(bool).tolist()[3:5] == [0, 1]
    with pytest.raises(CarnasError, match="not trained on SMILES"):
        predict(model, ["CCO"])
    with pytest.raises(CarnasError, match="takes 1 integer node features, but the graphs have 4"):
        predict(model, "spmotif-0.9", spmotif_scale=0.001)


def test_predictions_give_the_reported_score():
    dataset = load_dataset(pd.DataFrame({"smiles": MOLECULES, "y": np.roll(ACID, 1)}), split="random")
    result = search(dataset, fingerprints=True, trees=5, **SMALL)
    test = predict(result.model, dataset).query("part == 'test'")
    assert roc_auc_score(dataset.part("test").y, test["pred_y"]) == pytest.approx(result.metrics["test"])


def test_neither_nni_nor_lightning_is_imported(run):
    code = "import sys, carnas_nni; carnas_nni.predict(sys.argv[1], ['CCO']); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code, run], text=True).split())
    assert "torch" in modules and not modules & {"nni", "pytorch_lightning", "lightning", "ogb", "optuna"}


def test_molecules_outside_the_training_sizes_are_flagged(run):
    train, new = (featurise(smiles, Featuriser()).graphs for smiles in (["CCC", "CCCCC"], ["CC", "CCCC", "CCCCCC"]))
    flags = Domain.of(train, load(run).schema).flags(new)
    assert flags == ["smaller than any in training (3 atoms)", "", "larger than any in training (5 atoms)"]


def test_a_value_well_outside_the_training_labels_is_flagged(tmp_path):
    dataset = load_dataset(write_molecules(tmp_path / "m.csv"), targets="size")
    model, labels = search(dataset, **SMALL).model, dataset.part("train").y
    low, high, known = float(labels.min()), float(labels.max()), dataset.part_smiles("train")[:1]
    assert predict(model, known)["warning"][0] == ""
    output = model.members[0].network.net.head[-1]
    for value, flagged in [(high + 0.01 * (high - low), False), (2 * high - low, True), (2 * low - high, True)]:
        output.weight.data.zero_()
        output.bias.data.fill_((value - model.schema.task.mean[0]) / model.schema.task.scale[0])
        save(model, tmp_path / "model", overwrite=True)
        row = predict(tmp_path / "model", known).iloc[0]
        assert row["pred_size"] == pytest.approx(value, abs=1e-4)
        assert row["warning"] == flagged * f"predicted size outside the training labels ({low:g} to {high:g})"
