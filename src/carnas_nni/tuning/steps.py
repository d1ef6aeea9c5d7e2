"""One running count of a trial's epochs, over its stages and members, and when a trial may be pruned."""

from itertools import accumulate
from typing import Any

from carnas_nni.config.settings import Settings


def _stages(settings: Settings) -> dict[str, int]:
    epochs = settings.epochs
    if settings.method == "random":
        each = max(epochs // settings.samples, 1)
        return {f"sample{k + 1}": each for k in range(settings.samples)} | {"train": epochs}
    if settings.method == "darts":
        return {"search": epochs, "train": epochs}
    return {"search" if settings.method == "carnas" else "train": epochs}


def count_steps(settings: Settings) -> int:
    return settings.ensemble * sum(_stages(settings).values())


def step_of(record: dict[str, Any], settings: Settings) -> int:
    """The step of a history record, from 1. It is the same after a resume and after an early stop."""
    stages = _stages(settings)
    starts = dict(zip(stages, accumulate(stages.values(), initial=0), strict=False))
    return record["member"] * sum(stages.values()) + starts[record["stage"]] + record["epoch"]


def may_prune(step: int, steps: int) -> bool:
    """Not in the first third, which mostly trains the causal part (eq. 17), nor once the work is done."""
    return steps / 3 < step < steps
