import json

import pandas as pd
import pytest

from carnas_nni import report

NAME = "<u>$\\x$</u>"


def write_study(folder, trials, **changes):
    ranges = {"theta2": {"_type": "loguniform", "_value": [1e-4, 1]}, NAME: {"_type": "choice", "_value": []}}
    study = {"format_version": 1, "data": NAME, "method": "carnas", "metric": "rmse", "direction": "minimize"}
    best = {"best_trial": 1, "best_params": {"theta2": 0.01, NAME: "b"}, "importances": {"theta2": 0.75, NAME: 0.25}}
    (folder / "study.json").write_text(json.dumps(study | {"ranges": ranges} | best | changes))
    columns = ["number", "value", "state", "params_theta2", f"params_{NAME}"]
    pd.DataFrame(trials, columns=columns).to_csv(folder / "trials.csv", index=False)
    return folder


def test_a_study(visit, tmp_path):
    trials = [
        (0, 0.9, "COMPLETE", 1e-4, "$a$<u>"),
        (1, 0.5, "COMPLETE", 0.01, "b"),
        (2, 0.4, "PRUNED", 1.0, "b"),
        (3, None, "FAIL", None, None),
    ]
    seen = visit(report(write_study(tmp_path, trials)))
    assert seen.sections == ["best", "history", "sensitivity", "trials"]
    assert f"on {NAME}" in seen.text and "2 complete" in seen.text and "1 failed" in seen.text
    assert {NAME, "$a$<u>", "0.0001", "0.001", "0.01"} < set(seen.labels)
    assert ["theta2", "0.01", "75%", ""] in seen.rows
    assert seen.rows[-4:-2] == [["1", "complete", "0.500", "0.01", "b"], ["0", "complete", "0.900", "0.0001", "$a$<u>"]]


@pytest.mark.parametrize("trials", [[], [(0, None, "FAIL", 0.1, "b")], [(0, 0.5, "PRUNED", 0.1, None)]])
def test_a_study_without_a_complete_trial(trials, tmp_path):
    write_study(tmp_path, trials, best_trial=None, best_params={}, importances={})
    assert "No trial is complete" in report(tmp_path).read_text()


def test_a_comparison_has_a_point_for_every_seed(visit, tmp_path):
    scores = {"carnas": [0.7, 0.8, 0.9], "gin": [0.6, None], "dir": [None]}
    cells = [
        (NAME, method, seed, "roc_auc", test, test, 1.0, None if test else "<script>failed")
        for method, tests in scores.items()
        for seed, test in enumerate(tests)
    ]
    columns = ["dataset", "method", "seed", "metric", "valid", "test", "seconds", "error"]
    pd.DataFrame(cells, columns=columns).to_csv(tmp_path / "results.csv", index=False)
    blank = dict.fromkeys(["mean", "std", "difference", "low", "high"]) | {"metric": "roc_auc", "seconds": 1.0}
    rows = [
        {"method": "carnas", "seeds": 3, "mean": 0.8, "std": 0.1},
        {"method": "gin", "seeds": 1, "mean": 0.6, "difference": -0.2, "low": -0.3, "high": 0.05},
        {"method": "dir", "seeds": 0},
    ]
    content = {"reference": "carnas", "notes": [NAME], "rows": [blank | row | {"dataset": NAME} for row in rows]}
    (tmp_path / "comparison.json").write_text(json.dumps({"format_version": 1} | content))
    seen = visit(report(tmp_path))
    assert ["gin", "0.600", "", "-0.200", "-0.300 to +0.050", "1", "1.0 s"] in seen.rows
    assert [NAME, "dir", "0", "<script>failed"] in seen.rows
    [plot] = seen.pictures
    groups = [plot.find(f".//*[@id='seeds-{k}']") for k in range(3)]
    points = [len(group.findall(".//{*}use") or group.findall("{*}path")) for group in groups]
    assert points == [3, 1, 0]
