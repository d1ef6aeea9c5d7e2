"""The stored study, as `tune` and NNI's tuner both keep it."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from carnas_nni.config.presets import Values
from carnas_nni.errors import StorageError
from carnas_nni.files import read_json, write_json
from carnas_nni.tuning.database import Database
from carnas_nni.tuning.plan import Plan
from carnas_nni.tuning.ranges import count_settings
from carnas_nni.tuning.sampling import make_pruner, propose, quiet_optuna

STUDY, DATABASE, TRIALS, BEST, BEST_SETTINGS = "study.json", "study.db", "trials.csv", "best", "best.yml"
STUDY_FORMAT = 1
_ATTRIBUTE = "carnas"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """How a trial ended.

    Attributes:
        curve: Validation scores by step, which the database may not have yet.
        notes: The trial's user attributes: `error` for a failure, `run` for a run outside the study's folder.
    """

    state: TrialState
    value: float | None = None
    curve: dict[int, float] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)


def show(params: Values) -> str:
    return ", ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items())


def _check_same(stored: Any, wanted: Values, where: object, way_out: str) -> None:
    if not isinstance(stored, dict) or stored.get("format_version") != STUDY_FORMAT:
        raise StorageError(f"{where} is not a study of this version of carnas-nni. Upgrade, or {way_out}.")
    if stored.get("digest") != wanted["digest"]:
        raise StorageError(f"{where} was started on other data, labels or split. To start anew, {way_out}.")
    ranges, settings = stored.get("ranges", {}), stored.get("settings", {})
    changes = [(f"the range of {key}", ranges.get(key), wanted["ranges"].get(key)) for key in ranges | wanted["ranges"]]
    changes += [(key, value, wanted["settings"].get(key)) for key, value in settings.items()]
    for what, before, now in changes:
        if before != now:
            raise StorageError(f"{where}: {what} was {before}, and is now {now}. Change it back, or {way_out}.")


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds results other than a study's."""
    if folder.exists() and not folder.is_dir():
        raise StorageError(f"{folder} is a file. A study needs a folder.")
    found = [name for name in (TRIALS, BEST, BEST_SETTINGS, "run.json", "report.html") if (folder / name).exists()]
    if found and not (folder / STUDY).exists():
        raise StorageError(f"{folder} already holds {found[0]}, and no study. Choose another folder.")


class Ledger:
    """Opens or creates the study of `plan`, and ties `folder` to it. A changed plan is refused.

    Attributes:
        name: The study's name in the database. By default the data set's and the method's.
        header: What is stored about the plan, with the format's version and the study's id.
    """

    def __init__(
        self, database: Database, plan: Plan, folder: Path, name: str | None = None, prune: bool = True
    ) -> None:
        self.plan, self.folder, self._database = plan, folder, database
        self.name = name or f"{plan.data.name}-{plan.settings({}).method}"
        self._claimed: set[int] = set()
        self.header: Values = {"format_version": STUDY_FORMAT, "id": uuid.uuid4().hex} | plan.describe()
        with self.locked(), quiet_optuna():
            here = read_json(folder / STUDY) if (folder / STUDY).exists() else None
            if here is not None:
                _check_same(here, self.header, folder, "choose another folder")
                self.name = name or here.get("name", self.name)
            self._storage = database.open()
            self.study = optuna.create_study(
                storage=self._storage,
                study_name=self.name,
                direction=plan.direction,
                pruner=make_pruner(prune),
                load_if_exists=True,
            )
            if here is None and not self.study.user_attrs and not self.trials:
                self.study.set_user_attr(_ATTRIBUTE, self.header)
            stored = self.study.user_attrs.get(_ATTRIBUTE, {})
            if here is not None and here.get("id") != stored.get("id"):
                raise StorageError(
                    f"{folder} belongs to a study that is not in this database. "
                    "Give the same --storage and --name as before, or choose another folder."
                )
            _check_same(stored, self.header, f"The study {self.name!r}", "choose another --name")
            self.header = stored | {"name": self.name}
            if here is None:
                write_json(folder / STUDY, self.header)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes from adding or taking trials."""
        self._database.lock("carnas", wait=True)
        try:
            yield
        finally:
            self._database.unlock("carnas")

    @property
    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    @property
    def unfinished(self) -> list[FrozenTrial]:
        return [trial for trial in self.trials if not trial.state.is_finished()]

    def _id(self, number: int) -> int:
        study = self._storage.get_study_id_from_name(self.name)
        return self._storage.get_trial_id_from_study_id_trial_number(study, number)

    def add(self, limit: float) -> FrozenTrial | None:
        """A new waiting trial, unless there are `limit` trials or every setting has been tried."""
        if len(self.trials) >= min(limit, count_settings(self.plan.ranges)):
            return None
        params, ranges = propose(self.study, self.plan), self.plan.ranges
        self.study.add_trial(optuna.create_trial(state=TrialState.WAITING, params=params, distributions=dict(ranges)))
        return self.trials[-1]

    def start(self, number: int) -> optuna.Trial:
        self._storage.set_trial_state_values(self._id(number), TrialState.RUNNING)
        return optuna.Trial(self.study, self._id(number))

    def claim(self, limit: int) -> optuna.Trial | None:
        """A trial for this process alone: one whose process has died, or else a new one."""
        with self.locked():
            for trial in self.unfinished:
                if self._take(trial.number):
                    _log.info("Trial %d was interrupted, and goes on.", trial.number)
                    return self.start(trial.number)
            new = self.add(limit)
            return self.start(new.number) if new and self._take(new.number) else None

    def _take(self, number: int) -> bool:
        if number in self._claimed or not self._database.lock(f"{self.header['id']}/{number}", wait=False):
            return False
        self._claimed.add(number)
        return True

    def release(self, number: int) -> None:
        """Give up a claim. The study is locked meanwhile, so that no process takes a trial that just ended."""
        with self.locked():
            self._claimed.remove(number)
            self._database.unlock(f"{self.header['id']}/{number}")

    def record(self, number: int, outcome: Outcome) -> None:
        """Store what is known of a running trial, and end it unless the outcome's state is `RUNNING`."""
        trial = self._storage.get_trial(identifier := self._id(number))
        for step in sorted(outcome.curve.keys() - trial.intermediate_values.keys()):
            self._storage.set_trial_intermediate_value(identifier, step, outcome.curve[step])
        for key, note in outcome.notes.items():
            self._storage.set_trial_user_attr(identifier, key, note)
        if outcome.state.is_finished():
            self.study.tell(number, outcome.value, outcome.state)


def describe_trial(trial: FrozenTrial, metric: str) -> str:
    """One line about a finished trial."""
    if trial.state == TrialState.COMPLETE:
        end = f"{metric} {trial.value:.4f}"
    elif trial.state == TrialState.PRUNED:
        end = f"pruned at step {trial.last_step}"
    else:
        end = f"failed. {trial.user_attrs.get('error', '')}"
    return f"Trial {trial.number} ({show(trial.params)}): {end}"
