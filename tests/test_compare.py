import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from toys import SMALL, write_molecules

from carnas_nni import CarnasError, compare
from carnas_nni.cli import main
from carnas_nni.comparison import tables
from carnas_nni.comparison.grid import Cell, parse_variants
from carnas_nni.comparison.interval import RESAMPLES, Scores, difference
from carnas_nni.comparison.summary import budget_notes
from carnas_nni.config.sources import resolve
from carnas_nni.schema import Task

QUICK = SMALL | {"epochs": 1, "trees": 10}
ERRORS = Task(kind="regression", names=("y",), metric="mae")


def test_a_grid_survives_a_failed_cell_and_skips_finished_ones(tmp_path):
    table, out = write_molecules(tmp_path / "=a&b.csv"), tmp_path / "out"
    methods = ["gin", "carnas", "carnas:theta1=0,readout=mean,max", "gcn:lr=1e30,batch_size=4", "ciga-v2", "forest"]
    arguments = ["compare", str(table), "--targets", "size", "--out", str(out), "--methods", *methods]
    arguments += ["--set", *(f"{key}={value}" for key, value in QUICK.items())]
    first = CliRunner().invoke(main, [*arguments, "--seeds", "1"])
    assert first.exit_code == 1 and "2 of 6 cells have no result" in first.stderr
    assert first.stderr.index("Leaving out ciga-v2") < first.stderr.index("[1/5]")
    written = {path: path.stat().st_mtime_ns for path in out.rglob("metrics.json")}
    second = CliRunner().invoke(main, [*arguments, "--seeds", "2"])
    assert len(written) == 4 and all(path.stat().st_mtime_ns == stamp for path, stamp in written.items())

    results = pd.read_csv(out / "results.csv")
    assert list(results.columns[:7]) == ["dataset", "method", "seed", "metric", "valid", "test", "seconds"]
    assert len(results) == 12 and results["dataset"].str.startswith("'=a&b").all()
    assert set(results["method"][results["error"].notna()]) == {"gcn:lr=1e30,batch_size=4", "ciga-v2"}
    rows = {row["method"]: row for row in json.loads((out / "comparison.json").read_text())["rows"]}
    by_method = results.groupby("method")["test"]
    assert (rows["gin"]["mean"], rows["gin"]["std"]) == pytest.approx((by_method.mean()["gin"], by_method.std()["gin"]))
    assert rows["gin"]["difference"] == pytest.approx(by_method.mean()["gin"] - by_method.mean()["carnas"])
    assert rows["gin"]["low"] < rows["gin"]["difference"] < rows["gin"]["high"]
    assert "depth 2, width 8" in second.stdout and r"a\&b" in (out / "table.tex").read_text()
    assert (out / "report.html").is_file()

    with pytest.raises(CarnasError, match="started with epochs=1, not 2"):
        compare(table, out, methods=["gin"], targets="size", **QUICK | {"epochs": 2})


def test_the_notes_name_what_differs_between_backbones(tmp_path):
    variants = parse_variants(["carnas", "gcn", "gin:degrees=0"], {})
    first, second = budget_notes([Cell("d", v.name, resolve(v.given, "d", False), tmp_path) for v in variants])
    assert first.startswith("d, carnas, gcn:") and "degrees=5" in first and "degrees=0, 20 epochs" in second


def test_workers_give_the_scores_of_one_process(tmp_path):
    how = {"methods": ["gin"], "seeds": 2, "spmotif_scale": 0.01, "progress": False} | QUICK
    one, two = (compare(["spmotif-0.7", "spmotif-0.9"], tmp_path / str(n), workers=n, **how).results for n in (1, 2))
    assert len(one) == 4 and one.drop(columns="seconds").equals(two.drop(columns="seconds"))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"methods": ["gim"]}, "Did you mean 'gin'"),
        ({"methods": ["gin:split=random"]}, "same for all"),
        ({"methods": ["gin"], "seeds": 0}, "from 1 to"),
        ({"methods": ["gin"], "seed": 1}, "--seeds"),
    ],
)
def test_mistakes_are_refused_before_the_data_is_read(tmp_path, how, message):
    with pytest.raises(CarnasError, match=message):
        compare("absent.csv", tmp_path, **how)


def test_without_noise_from_the_graphs_the_interval_is_welchs():
    a, b, flat = np.array([0.7, 0.8, 0.75]), np.array([0.6, 0.62, 0.7, 0.5]), np.zeros(RESAMPLES)
    gap, half = difference(Scores(a, flat), Scores(b, flat))
    assert (gap - half, gap + half) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).confidence_interval())


def test_with_identical_seeds_the_interval_is_that_of_a_paired_test_over_graphs():
    draw = np.random.default_rng(1)
    shared = draw.uniform(0, 10, (150, 1))  # noise that pairing must cancel
    a, b = shared + draw.uniform(size=(2, 150, 1))
    _, half = difference(*(Scores.of(ERRORS, np.zeros((150, 1)), [pred, pred]) for pred in (a, b)))
    low, high = stats.ttest_rel(a[:, 0], b[:, 0]).confidence_interval()
    assert half == pytest.approx((high - low) / 2, rel=0.15)


def test_names_stay_text_in_both_tables():
    row = dict.fromkeys(["mean", "std", "seconds", "difference", "low", "high"])
    rows = [row | {"dataset": r"<b>|\input{x}%", "method": "gin", "metric": "roc_auc", "seeds": 0}]
    assert r"\<b\>\|\\input{x}%" in tables.markdown(rows, "gin", [])
    assert r"\textbackslash{}input\{x\}\%" in tables.latex(rows, "gin", ["a note"])
