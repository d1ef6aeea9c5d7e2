import json
import signal
import subprocess

import optuna
import pandas as pd
import pytest
from click.testing import CliRunner
from processes import BIN, running, wait_for
from toys import SMALL, tiny_motifs, write_molecules

from carnas_nni import Objective, load, search, tune
from carnas_nni.cli import main
from carnas_nni.config.presets import paper_setting
from carnas_nni.errors import SettingsError, StorageError

QUICK = SMALL | {"progress": False}


def choice(*values):
    return {"_type": "choice", "_value": list(values)}


def course(result):
    return [(t.state, t.params, t.value, t.intermediate_values) for t in result.study.trials]


@pytest.fixture
def table(tmp_path):
    return write_molecules(tmp_path / "molecules.csv")


def test_a_study_prunes_and_ends_with_a_winner_that_can_be_repeated(tmp_path, table):
    out, fixed = tmp_path / "study", QUICK | {"targets": "size", "method": "gcn", "epochs": 4}
    result = tune(table, out, trials=11, **fixed)

    trials = pd.read_csv(out / "trials.csv")
    assert list(trials["number"]) == list(range(11))
    assert set(trials["state"]) == {"COMPLETE", "PRUNED"}
    assert {t.last_step for t in result.study.trials if t.state.name == "PRUNED"} <= {2, 3}
    assert result.metrics["metric"] == "rmse"
    assert result.metrics["valid"] == pytest.approx(trials["value"][trials["state"] == "COMPLETE"].min())
    assert not any("test" in json.loads(path.read_text()) for path in out.glob("trials/*/metrics.json"))
    assert not list(out.glob("trials/*/checkpoints"))
    summary = json.loads((out / "study.json").read_text())
    assert (summary["direction"], summary["best_params"]) == ("minimize", result.best_params)
    assert sum(summary["importances"].values()) == pytest.approx(1)
    assert result.page.is_file() and (out / "best" / "report.html").is_file()

    again = search(table, config=out / "best.yml", progress=False)
    assert (again.valid, again.test) == (result.metrics["valid"], result.metrics["test"])
    assert load(out / "best").settings == again.model.settings

    for change, message in [
        ({"epochs": 5}, "epochs was 4, and is now 5"),
        ({"ranges": {"lr": choice(0.1)}}, "the range of lr"),
        ({"targets": "active"}, "other data"),
        ({"storage": f"sqlite:///{tmp_path}/other.db"}, "not in this database"),
    ]:
        with pytest.raises(StorageError, match=message):
            tune(table, out, trials=12, **fixed | change)
    with pytest.raises(StorageError, match="and no study"):
        tune(table, out / "best", trials=1, **fixed)
    (out / "study.json").write_text(json.dumps(summary | {"format_version": 2}))
    with pytest.raises(StorageError, match="this version"):
        tune(table, out, trials=12, **fixed)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_study_takes_the_same_course(tmp_path, table, how, status):
    fixed = SMALL | {"targets": "size", "epochs": 6}
    options = ["--out", tmp_path / "cut", "--trials", 4, "--set", *(f"{k}={v}" for k, v in fixed.items())]
    hear_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with running(BIN / "carnas", "tune", table, *options, stderr=subprocess.DEVNULL, **hear_ctrl_c) as process:
        wait_for(lambda: any(tmp_path.glob("cut/trials/[123]/checkpoints/*.safetensors")), process)
        process.send_signal(how)
        assert process.wait() == status

    resumed = tune(table, tmp_path / "cut", trials=4, progress=False, **fixed)
    whole = tune(table, tmp_path / "whole", trials=4, progress=False, **fixed)
    assert course(resumed) == course(whole)
    assert [trial.state.name for trial in resumed.study.trials] == ["COMPLETE"] * 4
    assert resumed.study.trials[0].params == paper_setting("molecules", True)
    assert len({trial.params["t"] for trial in resumed.study.trials}) == 4


def test_a_study_tries_the_papers_setting_and_then_the_defaults(tmp_path):
    paper, defaults = tune(tiny_motifs(), tmp_path, trials=2, epochs=1, **QUICK).study.trials
    assert paper.params == paper_setting("spmotif-0.9", False) != defaults.params
    assert defaults.value == search(tiny_motifs(), epochs=1, **QUICK).valid
    assert defaults.params == paper.params | {"t": 0.25}


def test_a_diverging_trial_fails_alone_and_no_setting_is_repeated(tmp_path):
    ranges = {"lr": choice(0.003, 0.01, 1e30)}
    result = tune(tiny_motifs(), tmp_path, trials=9, ranges=ranges, method="darts", epochs=2, **QUICK)
    by_rate = {trial.params["lr"]: trial for trial in result.study.trials}
    assert len(result.study.trials) == len(by_rate) == 3
    assert by_rate[1e30].state.name == "FAIL" and "lower lr" in by_rate[1e30].user_attrs["error"]
    assert list(by_rate[0.01].intermediate_values) == [1, 2, 3, 4]


def test_the_command_fails_if_every_trial_does(tmp_path):
    words = f"tune spmotif-0.9 --out {tmp_path} --trials 2 --epochs 2 --set spmotif_scale=0.01 lr=1e30"
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 1
    assert "None of the 2 trials" in result.stderr and "lower lr" in result.stderr
    assert list(pd.read_csv(tmp_path / "trials.csv")["state"]) == ["FAIL", "FAIL"]


def test_two_workers_get_what_one_does(tmp_path, table):
    fixed = QUICK | {"trials": 4, "targets": "size", "epochs": 2}
    assert course(tune(table, tmp_path / "two", workers=2, **fixed)) == course(tune(table, tmp_path / "one", **fixed))


def test_the_objective_serves_a_study_of_ones_own(tmp_path):
    fixed = SMALL | {"method": "random", "samples": 2, "ensemble": 2, "epochs": 2, "lr": 0.003}
    objective = Objective(tiny_motifs(), tmp_path, ranges={"lr": choice(0.003, 1e30)}, **fixed)
    study = optuna.create_study(direction=objective.direction)
    assert objective.first == {"lr": 0.003}
    study.enqueue_trial(objective.first)
    study.enqueue_trial({"lr": 1e30})
    study.optimize(objective, n_trials=2)
    good, bad = study.trials
    assert good.value == json.loads((tmp_path / "0" / "metrics.json").read_text())["valid"]
    assert list(good.intermediate_values) == list(range(1, 9))
    assert bad.state.name == "FAIL" and "lower lr" in bad.user_attrs["error"]
    with pytest.raises(SettingsError, match="direction='maximize'"):
        optuna.create_study().optimize(objective, n_trials=1)
