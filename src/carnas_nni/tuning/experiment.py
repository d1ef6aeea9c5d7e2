"""An NNI experiment from start to finish."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nni
import psutil
import requests

from carnas_nni.errors import TrainingError
from carnas_nni.tuning.database import connect
from carnas_nni.tuning.ledger import DATABASE, Ledger, show
from carnas_nni.tuning.nni_api import OPEN, Server, parameters_of
from carnas_nni.tuning.nni_server import load_config, serve
from carnas_nni.tuning.nni_study import NniStudy, read_plan
from carnas_nni.tuning.results import TuneResult, finish

TUNER = "carnas_nni.tuning.tuner.OptunaTuner"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BestJob:
    """The result of an experiment with another tuner than ours, which has no study."""

    parameters: dict[str, Any]
    score: float


def _score(job: dict[str, Any]) -> float | None:
    if not job.get("finalMetricData"):
        return None
    final = nni.load(nni.load(job["finalMetricData"][0]["data"]))
    return float(final["default"] if isinstance(final, dict) else final)


def _describe(job: dict[str, Any]) -> str:
    params = parameters_of(job)
    number, score = params.pop("trial", job["sequenceId"]), _score(job)
    params.pop("job", None)
    end = f"{score:.4f}" if score is not None else "failed" if job["status"] == "FAILED" else "stopped early"
    return f"Trial {number} ({show(params)}): {end}"


def _tuner_lives() -> bool:
    """NNI does not notice when its tuner dies."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "--exp_params" in process.cmdline():
                return True
    return False


def _wait(server: Server) -> list[dict[str, Any]]:
    """The trial jobs, once the experiment is done."""
    logs, seen, starved = server.folder.with_name("log"), set(), 0
    while True:
        status, jobs = server.get("check-status"), server.get("trial-jobs")
        ended = [job for job in jobs if job["status"] not in OPEN]
        for job in ended:
            if job["trialJobId"] not in seen:
                seen.add(job["trialJobId"])
                _log.info(_describe(job))
        # NNI is never done with a tuner that has run out of settings. It may still hold some for a moment.
        starved = starved + 1 if status["status"] == "TUNER_NO_MORE_TRIAL" and ended == jobs else 0
        if status["status"] == "DONE" or starved > 15:
            return jobs
        if status["status"] in ("ERROR", "STOPPING", "STOPPED") or not _tuner_lives():
            reason = next(iter(status["errors"]), "it was stopped, or its tuner died").splitlines()[0].rstrip(".")
            raise TrainingError(f"NNI's experiment did not finish: {reason}. Its logs are in {logs}.")
        time.sleep(1)


def _best_job(server: Server, jobs: list[dict[str, Any]], tuner: dict[str, Any]) -> BestJob:
    scored = [BestJob(parameters_of(job), score) for job in jobs if (score := _score(job)) is not None]
    if not scored:
        reason = f" The first failure: {server.last_words(jobs[0]['trialJobId'])}" if jobs else ""
        raise TrainingError(f"None of the {len(jobs)} trials reported a score.{reason}")
    best = min if (tuner.get("classArgs") or {}).get("optimize_mode") == "minimize" else max
    return best(scored, key=lambda job: job.score)


def run_experiment(path: Path, port: int | None = None, resume: str | None = None) -> TuneResult | BestJob:
    """Run the experiment that `path` describes, or go on with its experiment `resume`, and score the winner.

    Raises:
        CarnasError: The config or its data cannot be used, NNI failed, or no trial completed.
    """
    config = load_config(path, resume)
    described = config.json()
    begun = Path(config.experiment_working_directory, resume, "study") if resume else None
    planned = read_plan(described, begun) if described["tuner"].get("className") == TUNER else None
    try:
        with serve(config, port, resume) as server:
            folder = server.folder
            try:
                jobs = _wait(server)
            except KeyboardInterrupt:
                _log.info("Stopping. To go on: carnas experiment %s --resume %s", path, folder.parent.name)
                raise
            if planned is None:
                return _best_job(server, jobs, described["tuner"])
            with connect(folder / DATABASE) as database:
                NniStudy(server, Ledger(database, planned[0], folder), planned[1]).sync()
    except requests.RequestException as error:
        raise TrainingError("NNI's server stopped before the experiment was done. Go on with --resume ID.") from error
    with connect(folder / DATABASE) as database:
        return finish(Ledger(database, planned[0], folder))
