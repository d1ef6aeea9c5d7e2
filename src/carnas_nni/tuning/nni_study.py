"""The study of an NNI experiment, kept in step with NNI's own record of the trials."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from carnas_nni.config.presets import Values
from carnas_nni.config.sources import gather
from carnas_nni.errors import SettingsError, nearest
from carnas_nni.files import read_json, write_text
from carnas_nni.tuning.database import connect
from carnas_nni.tuning.ledger import DATABASE, STUDY, Ledger, Outcome
from carnas_nni.tuning.nni_api import OPEN, Server, parameters_of
from carnas_nni.tuning.plan import Plan, read_study_data
from carnas_nni.tuning.ranges import read_ranges
from carnas_nni.tuning.results import write_tables
from carnas_nni.tuning.steps import may_prune

_ARGUMENTS = ("data", "settings", "optimize_mode")


def _beside(base: Path, name: Any) -> Any:
    """The tuner and the trials run in different folders, so a file is named by its absolute path."""
    return str((base / name).resolve()) if isinstance(name, str) and (base / name).exists() else name


def read_plan(config: Mapping[str, Any], folder: Path | None = None) -> tuple[Plan, str]:
    """The plan of an experiment's config, in NNI's JSON form, and the name or path of its data.

    A study that has begun in `folder` keeps its ranges, even if they were edited on NNI's page since.
    """
    arguments, base = config["tuner"].get("classArgs") or {}, Path(config["trialCodeDirectory"])
    for key in arguments.keys() - _ARGUMENTS:
        raise SettingsError(f"Unknown key {key!r} in the tuner's classArgs. {nearest(key, _ARGUMENTS)}")
    settings = arguments.get("settings") or {}
    if not isinstance(arguments.get("data"), str) or not isinstance(settings, dict):
        raise SettingsError("The tuner's classArgs need `data`, a name or a path, and `settings` as `key: value`.")
    given = gather(**{key: _beside(base, v) if key in ("config", "space") else v for key, v in settings.items()})
    begun = read_json(folder / STUDY) if folder and (folder / STUDY).exists() else {}
    ranges, data = read_ranges(begun.get("ranges", config["searchSpace"])), _beside(base, arguments["data"])
    plan = Plan(read_study_data(data, given), given, ranges)
    if arguments.get("optimize_mode", "maximize") != plan.direction:
        raise SettingsError(
            f"The metric is {plan.data.schema.task.metric}: set `optimize_mode: {plan.direction}` in the tuner's "
            "classArgs, so that NNI's page ranks the trials as the study does."
        )
    return plan, data


def _outcome(server: Server, job: dict[str, Any], metrics: list[Any], trial: FrozenTrial) -> Outcome:
    curve = {metric["step"]: metric["default"] for metric in metrics if "step" in metric}
    if final := next((metric for metric in metrics if "run" in metric), None):
        return Outcome(TrialState.COMPLETE, final["default"], curve, {"run": final["run"], "nni": job["trialJobId"]})
    if job["status"] in OPEN:
        return Outcome(TrialState.RUNNING, None, curve, {"nni": job["trialJobId"]})
    if "pruned_at" in trial.user_attrs:
        return Outcome(TrialState.PRUNED, None, curve, {"nni": job["trialJobId"]})
    reason = "Stopped in NNI." if job["status"].endswith("CANCELED") else server.last_words(job["trialJobId"])
    return Outcome(TrialState.FAIL, None, curve, {"error": reason, "nni": job["trialJobId"]})


class NniStudy:
    """Proposes, prunes and records the trials of the experiment on `server`.

    NNI's callbacks say nothing of how a resumed trial goes, and cannot tell a pruned trial from a crashed one.
    So they are only taken as a cue to `sync`.
    """

    def __init__(self, server: Server, ledger: Ledger, data: str) -> None:
        self.server, self.ledger = server, ledger
        self._job = json.dumps({"data": data, "settings": {k: v for k, v in ledger.plan.given.items() if k != "space"}})
        self._issued: set[int] = set()

    def propose(self) -> Values | None:
        """Parameters for a trial job: of a trial that NNI was given but never ran, else of a new one."""
        self.sync()
        taken = self._issued | {parameters_of(job).get("trial") for job in self.server.get("trial-jobs")}
        trial = next((trial for trial in self.ledger.unfinished if trial.number not in taken), None)
        trial = trial or self.ledger.add(self.server.get("experiment")["params"].get("maxTrialNumber") or float("inf"))
        if trial is None:
            return None
        self._issued.add(trial.number)
        return trial.params | {"trial": trial.number, "job": self._job}

    def should_prune(self, history: list[Any]) -> bool:
        last = history[-1]
        curve = {metric["step"]: metric["default"] for metric in history}
        trial, study = optuna.create_trial(state=TrialState.RUNNING, intermediate_values=curve), self.ledger.study
        if not (may_prune(last["step"], last["steps"]) and study.pruner.prune(study, trial)):
            return False
        with self.ledger.locked():  # only a mark: the trial may yet finish before NNI stops it
            if not study.trials[last["trial"]].state.is_finished():
                self.ledger.record(last["trial"], Outcome(TrialState.RUNNING, notes={"pruned_at": last["step"]}))
        return True

    def sync(self) -> None:
        """Copy what NNI knows of each unfinished trial into the study, and write the tables if one has ended."""
        with self.ledger.locked():
            trials = self.ledger.trials
            unfinished = {trial.number: trial for trial in trials if not trial.state.is_finished()}
            done = [trial.user_attrs.get("nni") for trial in trials if trial.state.is_finished()]
            for job in (job for job in self.server.get("trial-jobs") if job["trialJobId"] not in done):
                metrics = [m for m in self.server.metrics(job["trialJobId"]) if isinstance(m, dict) and "trial" in m]
                if trial := unfinished.pop((metrics[0] if metrics else parameters_of(job)).get("trial", -1), None):
                    self.ledger.start(trial.number)
                    self.ledger.record(trial.number, _outcome(self.server, job, metrics, trial))
            if sum(trial.state.is_finished() for trial in self.ledger.trials) > len(done):
                write_tables(self.ledger)


@contextmanager
def open_study(server: Server) -> Iterator[NniStudy]:
    """Open or create the study, and write the script that starts a local trial with this interpreter."""
    folder = server.folder
    plan, data = read_plan(server.get("experiment")["params"], folder)
    write_text(folder.parent / "trial.sh", f"exec {shlex.quote(sys.executable)} -m carnas_nni.tuning.trial\n")
    with connect(folder / DATABASE) as database:
        yield NniStudy(server, Ledger(database, plan, folder), data)
