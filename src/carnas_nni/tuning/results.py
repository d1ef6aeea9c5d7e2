"""The files that a study ends with."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from filelock import FileLock
from optuna.trial import FrozenTrial, TrialState

from carnas_nni.config.presets import Values
from carnas_nni.config.sources import to_yaml
from carnas_nni.errors import TrainingError
from carnas_nni.files import read_json, write_json, write_text
from carnas_nni.run_folder import METRICS
from carnas_nni.tuning.ledger import BEST, BEST_SETTINGS, STUDY, TRIALS, Ledger, show
from carnas_nni.tuning.plan import Plan
from carnas_nni.tuning.sampling import in_memory


@dataclass(frozen=True, eq=False)
class TuneResult:
    """A finished study.

    Attributes:
        path: The study's folder. The winner is in `best/`, ready for `load` and `predict`.
        study: A copy of the Optuna study, in memory.
        metrics: The content of the winner's `metrics.json`, which alone has a test score.
        importances: Each parameter's share in reaching a good score. Empty below two complete trials.
        page: The study's HTML report.
    """

    path: Path
    study: optuna.Study
    metrics: dict[str, Any]
    importances: dict[str, float]
    page: Path

    @property
    def best_params(self) -> Values:
        return self.study.best_params

    @property
    def trials(self) -> pd.DataFrame:
        """The content of `trials.csv`."""
        return self.study.trials_dataframe()

    def __repr__(self) -> str:
        return f"TuneResult({show(self.best_params)}: valid={self.metrics['valid']}, test={self.metrics['test']})"


def _complete(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def _importances(study: optuna.Study) -> dict[str, float]:
    if len({trial.value for trial in _complete(study)}) < 2:
        return {}
    with warnings.catch_warnings(action="ignore"):
        return {key: float(share) for key, share in optuna.importance.get_param_importances(study).items()}


def write_tables(ledger: Ledger) -> None:
    """Write `trials.csv`, `study.json` and `best.yml` for the study as it is now."""
    study, folder = in_memory(ledger.study), ledger.folder
    best = study.best_trial if _complete(study) else None
    write_text(folder / TRIALS, ledger.study.trials_dataframe().to_csv(index=False))
    found = {"best_trial": best and best.number, "best_params": best and best.params}
    write_json(folder / STUDY, ledger.header | found | {"importances": _importances(study)})
    if best is not None:
        write_text(folder / BEST_SETTINGS, to_yaml(ledger.plan.chosen(best.params)))


def trial_folder(folder: Path, number: int) -> Path:
    return folder / "trials" / str(number)


def _publish(plan: Plan, folder: Path, params: Values, run: Path) -> Path:
    from carnas_nni.tuning.winner import publish

    return publish(plan, folder, params, run)


def finish(ledger: Ledger, call: Callable[..., Any] = lambda function, *rest: function(*rest)) -> TuneResult:
    """Write the tables, score the winner on the test set, and draw the reports.

    Args:
        call: Runs the part that needs torch, as `call(function, plan, folder, ...)`.

    Raises:
        TrainingError: If no trial is complete.
    """
    folder = ledger.folder
    with FileLock(folder / ".lock"):  # several workers may share the folder
        write_tables(ledger)
        study = in_memory(ledger.study)
        if not _complete(study):
            reasons = [trial.user_attrs["error"] for trial in study.trials if "error" in trial.user_attrs]
            first = f" The first failure: {reasons[0]}" if reasons else ""
            raise TrainingError(f"None of the {len(study.trials)} trials in {folder / TRIALS} completed.{first}")
        best = study.best_trial
        run = Path(best.user_attrs.get("run", trial_folder(folder, best.number)))
        page = call(_publish, ledger.plan, folder, best.params, run)
        importances = read_json(folder / STUDY)["importances"]
        return TuneResult(folder, study, read_json(folder / BEST / METRICS), importances, page)
