"""The ranges of a study: written in NNI's search-space format, used as Optuna's distributions."""

import math
import os
from collections.abc import Mapping
from typing import Any, get_args

from optuna import Trial
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from carnas_nni.config.data import DataSettings
from carnas_nni.config.presets import Values
from carnas_nni.config.settings import OperatorName
from carnas_nni.config.sources import check, find_space_file, read_yaml
from carnas_nni.errors import SettingsError, nearest

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution
Ranges = dict[str, Distribution]
RangeSource = str | os.PathLike[str] | Mapping[str, Any]

_LENGTHS = {"uniform": 2, "loguniform": 2, "randint": 2, "quniform": 3}
_KINDS = (*_LENGTHS, "choice")


def default_ranges(method: str) -> str:
    """The name of the shipped file for `method`."""
    if method in ("graces", "random", *get_args(OperatorName)):
        return "ranges-network"
    return "ranges" if method == "carnas" else f"ranges-{method}"


def as_parameter(value: Any) -> Any:
    """A setting's value as Optuna can store it: a list of names becomes `a,b`."""
    return ",".join(value) if isinstance(value, tuple) else value


def _distribution(key: str, kind: str, values: list[Any]) -> Distribution:
    def typed(value: Any) -> Any:
        return as_parameter(check({key: value})[key])

    if kind == "choice":
        return CategoricalDistribution(list(dict.fromkeys(map(typed, values))))
    if len(values) != _LENGTHS[kind]:
        raise ValueError(f"{kind} takes [low, high{', step' * (kind == 'quniform')}]")
    low, high = typed(values[0]), typed(int(values[1]) - 1 if kind == "randint" else values[1])
    if type(low) not in (int, float):
        raise ValueError("it is not a number, so its `_type` must be choice")
    step = float(values[2]) if kind == "quniform" else 1 if kind == "randint" else None
    if isinstance(low, float):
        return FloatDistribution(low, high, log=kind == "loguniform", step=step)
    return IntDistribution(low, high, log=kind == "loguniform", step=1 if step is None else int(step))


def _parse(written: str, entry: Any) -> tuple[str, Distribution]:
    if not isinstance(entry, Mapping) or set(entry) != {"_type", "_value"}:
        raise SettingsError(f"Write the range of {written} as {{_type: uniform, _value: [low, high]}}.")
    kind, values = str(entry["_type"]), entry["_value"]
    if kind not in _KINDS:
        raise SettingsError(f"Unknown _type {kind!r} for {written}. {nearest(kind, _KINDS)}")
    if not isinstance(values, list | tuple) or not values:
        raise SettingsError(f"The _value of {written} must be a list that is not empty.")
    (key,) = check({written: values[0]})
    if key in DataSettings.model_fields:
        raise SettingsError(f"{key} changes the data, so its trials could not be compared. Give it one value.")
    try:
        return key, _distribution(key, kind, list(values))
    except SettingsError:
        raise
    except (TypeError, ValueError) as error:
        raise SettingsError(f"Cannot use the range {list(values)} for {key}: {str(error).rstrip('.')}.") from None


def read_ranges(source: RangeSource) -> Ranges:
    """The checked ranges in a mapping, a file, or the shipped file of that name."""
    entries = source if isinstance(source, Mapping) else read_yaml(find_space_file(source))
    try:
        if not entries:
            raise SettingsError("There are no ranges to search.")
        return dict(_parse(key, entry) for key, entry in entries.items())
    except SettingsError as error:
        raise SettingsError(f"{'ranges' if entries is source else source}: {error}") from None


def as_written(ranges: Ranges) -> Values:
    """The inverse of `read_ranges`."""

    def entry(one: Distribution) -> tuple[str, list[Any]]:
        if isinstance(one, CategoricalDistribution):
            return "choice", list(one.choices)
        if one.log or one.step is None:
            return "loguniform" if one.log else "uniform", [one.low, one.high]
        return "quniform", [one.low, one.high, one.step]

    return {key: dict(zip(("_type", "_value"), entry(one), strict=True)) for key, one in ranges.items()}


def holds(one: Distribution, value: Any) -> bool:
    if isinstance(one, CategoricalDistribution):
        return value in one.choices
    if value is None or not one.low <= value <= one.high:
        return False
    return one.step is None or abs(math.remainder(value - one.low, one.step)) < 1e-8 * one.step


def count_settings(ranges: Ranges) -> float:
    """How many different settings the ranges hold: infinity, unless all are discrete."""

    def count(one: Distribution) -> float:
        if isinstance(one, CategoricalDistribution):
            return len(one.choices)
        return 1 if one.single() else math.inf if one.step is None else round((one.high - one.low) / one.step) + 1

    return math.prod(map(count, ranges.values()))


def suggest(trial: Trial, ranges: Ranges) -> Values:
    """A value from each range. Those that `trial` already has are kept."""

    def value(key: str, one: Distribution) -> Any:
        if isinstance(one, CategoricalDistribution):
            return trial.suggest_categorical(key, one.choices)
        if isinstance(one, IntDistribution):
            return trial.suggest_int(key, one.low, one.high, step=one.step, log=one.log)
        return trial.suggest_float(key, one.low, one.high, step=one.step, log=one.log)

    return {key: value(key, one) for key, one in ranges.items()}
