"""One running count of a trial's epochs, over its stages and members, and when a trial may be pruned."""

from itertools import accumulate
from typing import Any

from carnas_nni.config.settings import Settings
from carnas_nni.config.stages import stages


def count_steps(settings: Settings) -> int:
    return settings.ensemble * sum(stages(settings).values())


def step_of(record: dict[str, Any], settings: Settings) -> int:
    """The step of a history record, from 1. It is the same after a resume and after an early stop."""
    epochs = stages(settings)
    starts = dict(zip(epochs, accumulate(epochs.values(), initial=0), strict=False))
    return record["member"] * sum(epochs.values()) + starts[record["stage"]] + record["epoch"]


def may_prune(step: int, steps: int) -> bool:
    """Not in the first third, which mostly trains the causal part (eq. 17), nor once the work is done."""
    return steps / 3 < step < steps
