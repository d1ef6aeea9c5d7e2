"""An interval for the difference between two methods that covers both the test graphs and the seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from carnas_nni.metrics import score
from carnas_nni.schema import Task

RESAMPLES = 200
LEVEL = 0.95


@dataclass(frozen=True)
class Scores:
    """One method on one test set.

    Attributes:
        by_seed: `[seeds]`, on the test set as it is.
        resampled: `[RESAMPLES]`, the mean over seeds on each bootstrap resample of the graphs; NaN if undefined.
    """

    by_seed: np.ndarray
    resampled: np.ndarray

    @classmethod
    def of(cls, task: Task, y: np.ndarray, predictions: Sequence[np.ndarray]) -> "Scores":
        """All methods get the same resamples of a test set, so their differences are paired."""

        def each(rows: np.ndarray) -> np.ndarray:
            return np.array([score(task, y[rows], pred[rows]).value for pred in predictions], dtype=float)

        draw = np.random.default_rng(0)
        resampled = [each(draw.integers(len(y), size=len(y))).mean() for _ in range(RESAMPLES)]
        return cls(each(np.arange(len(y))), np.array(resampled))


def difference(method: Scores, reference: Scores) -> tuple[float, float | None]:
    """The difference of the means, and half the width of its interval (`None` if it is undefined).

    Three variances add up: the paired bootstrap's over graphs, and that of each mean over seeds. The quantile
    is Student's with Welch's degrees of freedom, so few seeds widen the interval. A single seed adds nothing.
    """
    gap = float(method.by_seed.mean() - reference.by_seed.mean())
    paired = method.resampled - reference.resampled
    samples = [(paired[~np.isnan(paired)], 1), *((s.by_seed, len(s.by_seed)) for s in (method, reference))]
    if len(samples[0][0]) < RESAMPLES / 2:
        return gap, None
    variances = [(values.var(ddof=1) / count, len(values) - 1) for values, count in samples if len(values) > 1]
    total = sum(variance for variance, _ in variances)
    if total == 0:
        return gap, 0.0
    freedom = total**2 / sum(variance**2 / degrees for variance, degrees in variances)
    return gap, float(stats.t.ppf((1 + LEVEL) / 2, freedom) * total**0.5)
