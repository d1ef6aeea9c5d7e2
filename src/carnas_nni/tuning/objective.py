"""One trial, and the objective for a study of the user's own."""

import math
import os
import warnings
from pathlib import Path
from typing import Any, Literal

import optuna

from carnas_nni.config.presets import Values
from carnas_nni.config.sources import gather
from carnas_nni.errors import SettingsError, TrainingError
from carnas_nni.fitting import fit
from carnas_nni.run_folder import drop_checkpoints
from carnas_nni.tuning.plan import Plan, choose_ranges, read_study_data
from carnas_nni.tuning.ranges import RangeSource, suggest
from carnas_nni.tuning.steps import count_steps, may_prune, step_of


def train_trial(plan: Plan, trial: optuna.Trial, folder: Path | None, progress: bool = False) -> float:
    """The validation score of `trial`, which goes on from its checkpoint in `folder` if there is one.

    Raises:
        optuna.TrialPruned: If the pruner of the trial's study says so.
    """
    settings = plan.settings(suggest(trial, plan.ranges))

    def on_epoch(record: dict[str, Any]) -> None:
        step = step_of(record, settings)
        with warnings.catch_warnings():  # a trial that lost its checkpoint reports its first steps again
            warnings.filterwarnings("ignore", "The reported value is ignored")
            trial.report(record["valid"], step)
        if may_prune(step, count_steps(settings)) and trial.should_prune():
            if folder is not None:
                drop_checkpoints(folder)
            raise optuna.TrialPruned

    dataset = plan.data.unpack()
    return fit(dataset, settings, folder, test=False, resume=True, on_epoch=on_epoch, progress=progress).valid


class Objective:
    """An objective for your own Optuna study: a trial's validation score. The data is loaded once.

        objective = Objective("ogbg-molbace", epochs=20)
        study = optuna.create_study(direction=objective.direction)
        study.enqueue_trial(objective.first)
        study.optimize(objective, n_trials=20)

    Each epoch's score goes to the study's pruner, which is consulted after a third of the epochs. A trial that
    diverges, or whose settings do not fit together, fails alone, with the reason in its attribute `error`.

    Args:
        data: As for `search`.
        out: If given, trial N leaves its run in the folder `out/N`.
        ranges: As for `tune`.
        config: A YAML file of settings. Keywords win over it.
    """

    def __init__(
        self,
        data: Any,
        out: str | os.PathLike[str] | None = None,
        *,
        ranges: RangeSource | None = None,
        config: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        given = gather(config, **settings)
        chosen = choose_ranges(ranges, given)
        self._plan, self._out = Plan(read_study_data(data, given), given, chosen), out

    @property
    def direction(self) -> Literal["maximize", "minimize"]:
        """Which way the data set's metric improves."""
        return self._plan.direction

    @property
    def first(self) -> Values:
        """The paper's setting, for `study.enqueue_trial`."""
        return self._plan.openings[0]

    def __call__(self, trial: optuna.Trial) -> float:
        if [direction.name.lower() for direction in trial.study.directions] != [self.direction]:
            metric = self._plan.data.schema.task.metric
            raise SettingsError(f"The metric is {metric}: create the study with direction={self.direction!r}.")
        try:
            return train_trial(self._plan, trial, None if self._out is None else Path(self._out, str(trial.number)))
        except (SettingsError, TrainingError) as error:
            trial.set_user_attr("error", str(error))
            return math.nan
