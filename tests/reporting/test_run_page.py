import dataclasses
import json
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score
from toys import SMALL, write_molecules

from carnas_nni import CarnasError, explain, load_dataset, report, search
from carnas_nni.cli import main
from carnas_nni.config.sources import gather
from carnas_nni.fitting import fit
from carnas_nni.prepare import settings_for
from carnas_nni.reporting import report_run

QUICK = SMALL | {"epochs": 2, "progress": False}
COLUMN = '<u>a</u>"><script>alert(1)</script>'
LABELS = ["_$\\x$", "</text><u>&", "活性"]


@pytest.fixture(scope="module")
def molecules(tmp_path_factory):
    return pd.read_csv(write_molecules(tmp_path_factory.mktemp("data") / "molecules.csv"))


@pytest.fixture(scope="module")
def run(molecules, tmp_path_factory):
    """Three classes, with names that are markup and bad TeX, and a molecule without bonds in each."""
    table = pd.DataFrame({"smiles": [*molecules["smiles"][:27], "[Ne]", "[K+].[I-]", "O"], COLUMN: LABELS * 10})
    table["part"] = ["train"] * 18 + ["valid"] * 6 + ["test"] * 6
    folder = tmp_path_factory.mktemp("run")
    search(table, folder, targets=[COLUMN], split="part", fingerprints=True, trees=3, **QUICK)
    return folder


def test_a_run_shows_everything_and_keeps_names_as_text(run, visit):
    seen = visit(run / "report.html")
    assert seen.sections == ["scores", "subgraphs", "fragments", "architectures", "training", "shift", "settings"]
    assert all(text in seen.text for text in (COLUMN, *LABELS, "carnas + forest", "not explained", "no bonds"))
    assert all(any(label in drawn for drawn in seen.labels) for label in LABELS)
    assert {"Prediction loss", "Causal prediction loss", "Architecture variance", "Sigma"} < set(seen.labels)
    assert ["test", "6"] in [row[:2] for row in seen.rows]


def test_an_explanation_keeps_names_and_smiles_as_text(run, visit, tmp_path):
    labelled = "CCO |$<u>;;</text>$|"
    table = pd.DataFrame({"name": [COLUMN, "b", "c"], "smiles": ["CCN", labelled, "<script>"]})
    seen = visit(explain(run, table, tmp_path).page)
    assert seen.sections == ["subgraphs", "fragments", "architectures", "errors"]
    assert f"Row 0: {COLUMN}" in seen.text and labelled in seen.text and "2 of 3 rows" in seen.text


def test_the_page_comes_from_the_folder_alone(run, tmp_path):
    copy, before = shutil.copytree(run, tmp_path / "copy"), dict(matplotlib.rcParams)
    (copy / "report.html").unlink()
    (copy / "model.safetensors").unlink()
    assert CliRunner().invoke(main, ["report", str(copy)]).stdout == f"report: {copy / 'report.html'}\n"
    assert (copy / "report.html").read_bytes() == (run / "report.html").read_bytes()
    assert dict(matplotlib.rcParams) == before
    (copy / "report.json").unlink()
    assert "no report.json" in report(copy).read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("report.json", '{"format_version": 2}', "upgrade carnas-nni"),
        ("report.json", "[]", "report.json is damaged"),
        ("metrics.json", "{}", "metrics.json is damaged: data"),
        ("history.csv", "a,b\n1,2\n", "no column 'member'"),
        ("history.csv", None, "Cannot read"),
        ("metrics.json", None, "not finished"),
    ],
)
def test_a_damaged_folder_gets_a_message(run, tmp_path, name, content, message):
    path = shutil.copytree(run, tmp_path / "copy") / name
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(CarnasError, match=message):
        report(path.parent)


def test_other_folders_and_other_data_are_refused(run, molecules, tmp_path):
    with pytest.raises(CarnasError, match="not the folder of a run"):
        report(tmp_path)
    with pytest.raises(CarnasError, match="other data"):
        report_run(run, load_dataset(molecules, targets="active"))


def test_600_tasks_with_an_undefined_one(molecules, visit, tmp_path):
    y = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 600))).add_prefix("task")
    y.loc[45:, "task0"] = 1
    table = pd.concat([molecules["smiles"], y], axis=1).assign(part=["train"] * 30 + ["valid"] * 15 + ["test"] * 15)
    search(table, tmp_path, targets=list(y), split="part", method="dir", **QUICK)
    rows = {row[0]: row[1:] for row in visit(tmp_path / "report.html").rows}
    pred, truth = safetensors.numpy.load_file(tmp_path / "predictions.safetensors")["test.pred"], y[45:].to_numpy()
    assert rows["task0"][2] == "undefined" and rows["task599"][2] == f"{roc_auc_score(truth[:, 599], pred[:, 599]):.3f}"
    pooled = [roc_auc_score(truth.flatten(), p.flatten()) for p in (pred, np.tile(y[:30].mean(), (15, 1)))]
    assert rows["ROC-AUC pooled over tasks"][2:] == [f"{value:.3f}" for value in pooled]


@pytest.mark.parametrize(
    ("method", "sections"),
    [
        ("forest", ["scores", "shift"]),
        ("darts", ["scores", "architectures", "training", "shift"]),
        ("graces", ["scores", "architectures", "training", "shift"]),
    ],
)
def test_regression_on_five_graphs(method, sections, visit, tmp_path):
    table = pd.DataFrame({"smiles": ["[Ne]", "CO", "O", "CCN", "[K+].[I-]"], "y": [0.5, 1.5, 2.25, 3.5, 4.75]})
    search(table, tmp_path, method=method, trees=3, **QUICK)
    seen = visit(tmp_path / "report.html")
    assert seen.sections == [*sections, "settings"] and "test RMSE" in seen.text


def test_a_trial_does_not_read_the_test_part(molecules, tmp_path):
    dataset = load_dataset(molecules, targets="active")
    fit(dataset, settings_for(dataset, gather(method="gsat", epochs=1, **SMALL)), tmp_path, test=False, progress=False)
    # Any look at these graphs fails. The digest is cached, so the copy still passes for the same data.
    blind = dataclasses.replace(dataset, parts={**dataset.parts, "test": torch.tensor([10**6])})
    vars(blind)["digest"] = dataset.digest
    assert "no test scores" in report_run(tmp_path, blind).read_text()
    assert list(json.loads((tmp_path / "report.json").read_text())["parts"]) == ["train", "valid"]
