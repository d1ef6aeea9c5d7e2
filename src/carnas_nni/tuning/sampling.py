"""Which settings to try next, and which trials to stop."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import numpy as np
import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from carnas_nni.config.presets import Values
from carnas_nni.tuning.plan import Plan


@contextmanager
def quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def make_pruner(prune: bool = True) -> optuna.pruners.BasePruner:
    """The warm-up is not the pruner's but `may_prune`'s, as trials may differ in their number of epochs."""
    return optuna.pruners.MedianPruner(n_startup_trials=5) if prune else optuna.pruners.NopPruner()


def _started(trial: FrozenTrial) -> FrozenTrial:
    """A waiting trial as a running one, which the sampler avoids and `ask` does not hand out."""
    if trial.state != TrialState.WAITING:
        return trial
    return optuna.create_trial(state=TrialState.RUNNING, params=trial.params, distributions=trial.distributions)


def in_memory(study: optuna.Study, sampler: BaseSampler | None = None) -> optuna.Study:
    """A copy of `study` as it is now, which needs no database. Its trials' ids are their numbers."""
    with quiet_optuna():
        twin = optuna.create_study(direction=study.direction, sampler=sampler, pruner=copy.copy(study.pruner))
    twin.add_trials(map(_started, study.get_trials(deepcopy=False)))
    return twin


def propose(study: optuna.Study, plan: Plan) -> Values:
    """Settings that no trial of `study` has. The ranges must hold such settings.

    The sampler is seeded anew for each trial. A study therefore takes the same course whether or not it was
    interrupted, where one seed for all would repeat the first settings after each restart.
    """
    tried = [trial.params for trial in study.get_trials(deepcopy=False)]
    for attempt in count():
        seed = int(np.random.SeedSequence([plan.settings({}).seed, len(tried), attempt]).generate_state(1)[0])
        twin = in_memory(study, RandomSampler(seed) if attempt else TPESampler(seed=seed))
        if not attempt and len(tried) < len(plan.openings):
            twin.enqueue_trial(plan.openings[len(tried)])
        if (params := twin.ask(dict(plan.ranges)).params) not in tried:
            break
    return params
