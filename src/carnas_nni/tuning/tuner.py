"""Optuna as NNI's tuner and assessor. NNI allows 10 s for this import, so all else is imported later."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import requests
from nni import NoMoreTrialError
from nni.assessor import Assessor, AssessResult
from nni.tuner import Tuner

from carnas_nni.tuning.nni_api import Server

if TYPE_CHECKING:
    from carnas_nni.tuning.nni_study import NniStudy

# NNI makes the tuner and the assessor separately, in one process, and calls them from two threads.
_LOCK, _OPEN = threading.RLock(), ExitStack()


@cache
def _open() -> "NniStudy":
    from carnas_nni.tuning.nni_study import open_study

    study = _OPEN.enter_context(open_study(Server.of_channel(os.environ["NNI_TUNER_COMMAND_CHANNEL"], "/tuner")))
    threading.Thread(target=_follow, daemon=True).start()
    return study


@contextmanager
def _study() -> Iterator["NniStudy"]:
    with _LOCK:
        yield _open()


def _sync() -> None:
    with suppress(requests.RequestException), _study() as study:  # the server may be stopping
        study.sync()


def _follow() -> None:
    while True:
        time.sleep(2)
        _sync()


class OptunaTuner(Tuner):
    """Proposes the trials of `carnas tune`'s study, which it keeps in the experiment's folder `study/`.

    Its `classArgs` are `data`, and optionally `settings` and `optimize_mode`. They are checked once it has
    connected, as NNI would report a mistake here as a timeout.
    """

    def __init__(self, **arguments: Any) -> None:
        pass

    def update_search_space(self, search_space: Any) -> None:
        """NNI calls this at the start, and when the ranges are edited on its page.

        It must return at once. If a resumed trial ends first, NNI gives out a parameter id twice and crashes.
        """
        if _open.cache_info().currsize:
            logging.getLogger("nni").warning("A study keeps its ranges. To change them, start a new experiment.")

    def generate_parameters(self, parameter_id: int, **kwargs: Any) -> dict[str, Any]:
        try:
            with _study() as study:
                parameters = study.propose()
        except Exception as error:  # NNI would end the tuner, and show the experiment as running for ever
            kwargs["st_callback"].__self__.report_error(str(error))
            raise
        if parameters is None:
            raise NoMoreTrialError
        return parameters

    def receive_trial_result(self, parameter_id: int, parameters: Any, value: Any, **kwargs: Any) -> None:
        _sync()

    def trial_end(self, parameter_id: int, success: bool, **kwargs: Any) -> None:
        _sync()

    def import_data(self, data: Any) -> None:
        _sync()


class OptunaAssessor(Assessor):
    """Stops a trial when the pruner of `OptunaTuner`'s study says so."""

    def assess_trial(self, trial_job_id: str, trial_history: list[Any]) -> AssessResult:
        with _study() as study:
            return AssessResult.Bad if trial_history and study.should_prune(trial_history) else AssessResult.Good
