import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest
import yaml
from click.testing import CliRunner
from nni.experiment import ExperimentConfig
from optuna_dashboard import wsgi
from processes import BIN, free_port, is_alive, listening_hosts, running, wait_for
from toys import SMALL, write_molecules

from carnas_nni.cli import main
from carnas_nni.config.presets import paper_setting
from carnas_nni.config.sources import gather
from carnas_nni.tuning.nni_api import OPEN, Server, parameters_of
from carnas_nni.tuning.nni_server import PRELOAD
from carnas_nni.tuning.ranges import read_ranges

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NNI_CONFIG_DIR", str(tmp_path / "nni-config"))


def write_config(folder, **changes):
    """The SIDER example, on 60 molecules that lie beside it."""
    config = yaml.safe_load((EXAMPLES / "carnas_molsider.yml").read_text())
    config["searchSpaceFile"] = str(EXAMPLES / config["searchSpaceFile"])
    config["tuner"]["classArgs"] = {
        "data": write_molecules(folder / "molecules.csv").name,
        "settings": SMALL | {"targets": ["size"], "epochs": 3},
        "optimize_mode": "minimize",
    }
    (folder / "config.yml").write_text(yaml.safe_dump(config | changes))
    return folder / "config.yml"


# nnictl gives its server 3 s to answer, which a busy machine misses.
PATIENT_NNICTL = """
import functools, runpy
from nni.experiment import launcher
launcher._check_rest_server = functools.partial(launcher._check_rest_server, retry=300)
runpy.run_path(%r, run_name="__main__")
"""


def nnictl(*words):
    """As from a shell in which the environment is not active, but on loopback."""
    env = os.environ | {"PATH": os.defpath, "NODE_OPTIONS": f'--require "{PRELOAD}"'}
    command = [sys.executable, "-c", PATIENT_NNICTL % str(BIN / "nnictl"), *map(str, words)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@contextmanager
def started(*words):
    port = free_port()
    attempt = nnictl(*words, "--port", port)
    assert attempt.returncode == 0, attempt.stdout + attempt.stderr
    server = Server(f"http://127.0.0.1:{port}")
    node = psutil.Process(pid_of(server))
    try:
        assert listening_hosts([node]) == {"127.0.0.1"}
        yield server
    finally:
        family = [node, *node.children(recursive=True)]
        nnictl("stop", server.get("experiment")["id"])
        assert wait_for(lambda: not any(map(is_alive, family)))


def pid_of(server):
    name = server.get("experiment")["id"]
    return next(info["pid"] for info in server.get("experiments-info") if info["id"] == name)


def wait_until_done(server):
    status = wait_for(lambda: (s := server.get("check-status"))["status"] in ("DONE", "ERROR") and s)
    assert status == {"status": "DONE", "errors": []}
    table = server.folder / "trials.csv"
    wait_for(lambda: table.exists() and not set(pd.read_csv(table)["state"]) & set(OPEN))
    return sorted(server.get("trial-jobs"), key=lambda job: parameters_of(job)["trial"])


def study_in(folder):
    return optuna.load_study(study_name=None, storage=f"sqlite:///{folder}/study.db")


def dashboard_trials(folder):
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/api/studies/1", "wsgi.errors": sys.stderr}
    return json.loads(b"".join(wsgi(f"sqlite:///{folder}/study.db")(request, lambda *_: None)))["trials"]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yml")), ids=lambda path: path.name)
def test_nni_and_we_accept_each_example(path, tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "id_rsa").touch()
    config = ExperimentConfig.load(path).json()
    assert read_ranges(config["searchSpace"]) and gather(**config["tuner"]["classArgs"]["settings"])
    assert config["trainingService"]["platform"] == ("remote" if "remote" in path.name else "local")


def test_each_score_of_nnictl_belongs_to_its_own_parameters(tmp_path):
    with started("create", "--config", write_config(tmp_path, maxTrialNumber=2, trialConcurrency=2)) as server:
        jobs, folder = wait_until_done(server), server.folder
        reported = [server.metrics(job["trialJobId"]) for job in jobs]
    trials = study_in(folder).trials
    assert [job["status"] for job in jobs] == ["SUCCEEDED"] * 2
    assert trials[0].params == paper_setting("molecules", True) and trials[0].value != trials[1].value
    for job, (*epochs, final), trial, shown in zip(jobs, reported, trials, dashboard_trials(folder), strict=True):
        run = Path(final["run"])
        metrics, settings = json.loads((run / "metrics.json").read_text()), json.loads((run / "run.json").read_text())
        assert trial.params.items() <= parameters_of(job).items()
        assert trial.params.items() <= settings["settings"].items()
        assert final["default"] == metrics["valid"] == trial.value == shown["values"][0]
        assert "test" not in metrics
        curve = list(pd.read_csv(run / "history.csv")["valid"])
        assert (
            [epoch["default"] for epoch in epochs] == list(trial.intermediate_values.values()) == pytest.approx(curve)
        )


# Trial 1 crashes, trial 2 hangs the first time, and trial 6 is bad enough to be pruned. None imports torch.
SCRIPTED_TRIAL = """
import pathlib, signal, sys, time, nni
signal.signal(signal.SIGINT, signal.SIG_DFL)
number = nni.get_next_parameter()["trial"]
score = 100 if number == 6 else 10 - number
if number == 1:
    sys.exit("It broke.")
for step in (1, 2, 3):
    nni.report_intermediate_result({"default": score, "trial": number, "step": step, "steps": 3})
    if number == 2 and not pathlib.Path("hung").exists():
        pathlib.Path("hung").touch()
        time.sleep(3600)
    if (number, step) == (6, 2):
        time.sleep(3600)
nni.report_final_result({"default": score, "trial": number, "run": "elsewhere"})
"""


def test_stop_and_resume_lose_no_trial(tmp_path):
    (tmp_path / "trial.py").write_text(SCRIPTED_TRIAL)
    config = write_config(tmp_path, maxTrialNumber=7, trialCommand=f"{sys.executable} trial.py")
    with started("create", "--config", config) as server:
        folder = server.folder
        wait_for(lambda: (tmp_path / "hung").exists() or server.get("check-status")["errors"])
    before = [trial.params for trial in study_in(folder).trials]
    with started("resume", folder.parent.name) as server:
        jobs = wait_until_done(server)
    trials = study_in(folder).trials
    assert [trial.state.name for trial in trials] == ["COMPLETE", "FAIL", *["COMPLETE"] * 4, "PRUNED"]
    assert [parameters_of(job)["trial"] for job in jobs] == list(range(7))
    assert [trial.params for trial in trials[:3]] == before
    assert [trial.value for trial in trials] == [10, None, 8, 7, 6, 5, 100]
    assert trials[1].user_attrs["error"] == "It broke."


def test_a_mistake_in_the_tuners_arguments_puts_nni_in_error(tmp_path):
    tuner = {"className": "carnas_nni.tuning.tuner.OptunaTuner", "codeDirectory": ".", "classArgs": {"dta": "NCI1"}}
    with started("create", "--config", write_config(tmp_path, tuner=tuner)) as server:
        assert wait_for(lambda: server.get("check-status")["status"] == "ERROR")
        log = server.folder.with_name("log") / "dispatcher.log"
    assert "Did you mean 'data'" in log.read_text()


def experiment(config):
    """In a process of its own, as NNI reads HOME when it is imported."""
    words = [BIN / "carnas", "experiment", config, "--port", str(free_port())]
    return subprocess.run(words, capture_output=True, text=True)


def test_the_command_waits_and_scores_the_winner(tmp_path):
    result = experiment(write_config(tmp_path, maxTrialNumber=1))
    assert result.returncode == 0, result.stderr
    folder = tmp_path / "nni-experiments" / "_latest" / "study"
    metrics = json.loads((folder / "best" / "metrics.json").read_text())
    assert metrics["valid"] == study_in(folder).best_value
    assert "best settings (trial 0): t=0.49" in result.stdout and f"{metrics['test']:.4f}" in result.stdout
    assert (folder / "report.html").is_file()


def test_the_command_tells_a_failure_and_leaves_no_server(tmp_path):
    tuner = {"name": "Random"}
    config = write_config(tmp_path, maxTrialNumber=1, tuner=tuner, assessor=None, trialCommand="echo No. >&2; exit 3")
    result = experiment(config)
    assert result.returncode == 1 and "None of the 1 trials reported a score. The first failure: No." in result.stderr

    config = write_config(tmp_path, tuner=tuner, assessor=None, trialCommand="touch begun; exec sleep 3600")
    with running(BIN / "carnas", "experiment", config, "--port", free_port(), stderr=subprocess.DEVNULL) as command:
        wait_for((tmp_path / "begun").exists, command)
        family = psutil.Process(command.pid).children(recursive=True)
        assert listening_hosts(family) == {"127.0.0.1"}
        command.kill()
        assert wait_for(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trialConcurency": 2}, "NNI refuses"),
        ({"searchSpaceFile": "missing.yml"}, "missing.yml"),
        ({"tuner": {"data": "molecules.csv", "settings": {"epohcs": 1}}}, "Did you mean 'epochs'"),
        ({"tuner": {"data": "molecules.csv", "settings": {"targets": "size"}}}, "optimize_mode: minimize"),
        ({"tuner": {"dta": "molecules.csv"}}, "Did you mean 'data'"),
    ],
)
def test_a_bad_config_is_refused_before_the_server_starts(tmp_path, change, message):
    if "tuner" in change:
        ours = {"className": "carnas_nni.tuning.tuner.OptunaTuner", "codeDirectory": "."}
        change = {"tuner": ours | {"classArgs": change["tuner"]}}
    result = CliRunner().invoke(main, ["experiment", str(write_config(tmp_path, **change))])
    assert result.exit_code == 1 and message in result.stderr
    assert not (tmp_path / "nni-experiments").exists()
