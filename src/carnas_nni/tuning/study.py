"""`tune`: a study from start to finish. This process keeps the ledger, and the workers train."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState

from carnas_nni.config.presets import Values
from carnas_nni.config.sources import gather
from carnas_nni.errors import CarnasError, SettingsError, StorageError
from carnas_nni.executor import Job, WorkerLostError, Workers, start_workers
from carnas_nni.tuning.database import DATABASE_ERRORS, connect, parse_url
from carnas_nni.tuning.ledger import DATABASE, Ledger, Outcome, check_folder, describe_trial
from carnas_nni.tuning.plan import Plan, StudyData, choose_ranges, read_study_data
from carnas_nni.tuning.ranges import RangeSource
from carnas_nni.tuning.results import TuneResult, finish, trial_folder, write_tables
from carnas_nni.tuning.sampling import in_memory

_log = logging.getLogger(__name__)
_MOST_DEATHS = 3


def _call(workers: Workers, function: Callable[..., Any], shared: Any, folder: Path, *arguments: Any) -> Any:
    ((_, result),) = workers.run(function, [Job(folder, arguments)], shared)
    if isinstance(result, Exception):
        raise result
    return result


def _read(data: Any, folder: Path, given: Values) -> StudyData:
    return read_study_data(data, given)


def _run_trial(plan: Plan, folder: Path, trial: optuna.Trial, progress: bool) -> Outcome:
    """What is not the trial's own fault is raised: it stops the study, and the trial can go on later."""
    from carnas_nni.tuning.objective import train_trial

    value, notes = None, {}
    try:
        state, value = TrialState.COMPLETE, train_trial(plan, trial, folder, progress)
    except optuna.TrialPruned:
        state = TrialState.PRUNED
    except (StorageError, *DATABASE_ERRORS):
        raise
    except Exception as error:
        state, notes = TrialState.FAIL, {"error": str(error) if isinstance(error, CarnasError) else repr(error)}
    return Outcome(state, value, trial.study.get_trials(deepcopy=False)[trial.number].intermediate_values, notes)


def _jobs(ledger: Ledger, limit: int, detached: bool, progress: bool) -> Iterator[Job]:
    """A `detached` trial cannot reach the database, so it is pruned against a copy of the study."""
    while trial := ledger.claim(limit):
        sent = optuna.Trial(in_memory(ledger.study), trial.number) if detached else trial
        yield Job(trial_folder(ledger.folder, trial.number), (sent, progress))


def _run_study(ledger: Ledger, workers: Workers, jobs: Callable[[], Iterator[Job]]) -> None:
    deaths: Counter[int] = Counter()
    waiting = False
    while True:
        for job, outcome in workers.run(_run_trial, jobs(), ledger.plan):
            number = job.arguments[0].number
            if isinstance(outcome, WorkerLostError):
                deaths[number] += 1
                if deaths[number] == _MOST_DEATHS:
                    outcome = Outcome(TrialState.FAIL, notes={"error": str(outcome)})
            elif isinstance(outcome, Exception):
                raise outcome
            if isinstance(outcome, Outcome):
                ledger.record(number, outcome)
                _log.info(describe_trial(ledger.trials[number], ledger.header["metric"]))
                write_tables(ledger)
            ledger.release(number)
        if not ledger.unfinished:
            return
        if not waiting:
            _log.info("Waiting for the last trials. If their process dies, they go on here.")
        waiting = True
        time.sleep(1)


def tune(
    data: Any,
    out: str | os.PathLike[str],
    *,
    trials: int,
    ranges: RangeSource | None = None,
    workers: int | None = None,
    storage: str | None = None,
    name: str | None = None,
    ray: str | None = None,
    prune: bool = True,
    config: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> TuneResult:
    """Search settings with Optuna on the validation score, and score only the winner on the test set.

    Call it again to go on after an interruption, or with a larger `trials` to extend the study.

    Args:
        data: As for `search`.
        out: The study's folder.
        trials: How many trials the study has in the end, complete, pruned or failed, over all calls and hosts.
            Fewer are run only if the ranges hold fewer different settings.
        ranges: A file or mapping in NNI's search-space format. By default the method's file in search_spaces/,
            less the keys in `settings`.
        workers: Processes that train at once. By default one, or as many as fit on the Ray cluster.
        storage: A `postgresql://` URL, to share the study between hosts. By default `out/study.db`.
        name: The study's name in the storage. By default the data set's and the method's.
        ray: The address of a Ray cluster to train on.
        prune: Stop trials that fall below the median.
        config: A YAML file of settings. Keywords win over it.
        progress: With one worker, show each trial's progress bar on standard error.
        settings: Any setting, such as `method`, `epochs`, `seed` or `targets`.

    Raises:
        CarnasError: Bad data, settings or ranges; any of them changed since the study began; no trial completed.
    """
    given, folder = gather(config, **settings), Path(out)
    if not isinstance(trials, int) or trials < 1:
        raise SettingsError(f"trials must be a whole number from 1, got {trials!r}.")
    chosen, where = choose_ranges(ranges, given), folder / DATABASE if storage is None else parse_url(storage)
    check_folder(folder)
    with start_workers(workers, ray, preload="carnas_nni.tuning.winner") as pool:
        # Local workers also read the data and score the winner, which spares this process torch's import.
        here = Workers() if ray else pool
        loaded = _call(here if isinstance(data, str | os.PathLike) else Workers(), _read, data, folder, given)
        for note in loaded.notes:
            _log.info(note)
        with connect(where) as database:
            ledger = Ledger(database, Plan(loaded, given, chosen), folder, name, prune)
            bars = progress and not ray and pool.count == 1
            _run_study(ledger, pool, partial(_jobs, ledger, trials, ray is not None, bars))
            if len(ledger.trials) < trials:
                _log.info("The ranges hold only %d different settings.", len(ledger.trials))
            return finish(ledger, partial(_call, here))
