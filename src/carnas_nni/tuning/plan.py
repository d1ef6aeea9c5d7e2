"""What a study searches: its data, fixed settings and ranges. Only `read_study_data` imports torch."""

import logging
import pickle
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from carnas_nni.config.presets import Values, paper_setting
from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import gather, resolve
from carnas_nni.errors import SettingsError
from carnas_nni.schema import Schema
from carnas_nni.tuning.ranges import (
    Ranges,
    RangeSource,
    as_parameter,
    as_written,
    default_ranges,
    holds,
    read_ranges,
)

if TYPE_CHECKING:
    from carnas_nni.data.dataset import Dataset

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyData:
    """A loaded data set, packed so that the process that only directs the workers need not import torch."""

    name: str
    digest: str
    schema: Schema
    notes: tuple[str, ...]
    packed: bytes = field(repr=False)

    def unpack(self) -> "Dataset":
        return pickle.loads(self.packed)  # made by `read_study_data` in this run, never read from a file


def read_study_data(data: Any, given: Values) -> StudyData:
    """Load `data`, and refuse a method that cannot learn it."""
    from carnas_nni.data.describe import describe_parts
    from carnas_nni.methods import check_fit
    from carnas_nni.prepare import load_given

    dataset = load_given(data, given)
    check_fit(dataset.schema, resolve(given, dataset.name, dataset.schema.featuriser is not None))
    notes = (*dataset.notes, describe_parts(dataset).to_string())
    return StudyData(dataset.name, dataset.digest, dataset.schema, notes, pickle.dumps(dataset))


def choose_ranges(source: RangeSource | None, given: Values) -> Ranges:
    """The user's ranges, or else the method's own, less the settings that the user has fixed."""
    if source is not None:
        return read_ranges(source)
    ranges = read_ranges(default_ranges(given.get("method", "carnas")))
    if not any(resolve(given, "", molecules).head_width for molecules in (False, True)):  # a linear head has no dropout
        ranges = {key: one for key, one in ranges.items() if key != "head_dropout"}
    if ranges.keys() <= given.keys():
        raise SettingsError(f"Nothing is left to search: {', '.join(ranges)} are all set. Unset one, or give --ranges.")
    for key in ranges.keys() & given.keys():
        _log.info("%s stays at %s.", key, given[key])
    return {key: one for key, one in ranges.items() if key not in given}


@dataclass(frozen=True)
class Plan:
    """All that decides a study's trials.

    Attributes:
        given: The user's settings, from `gather`. One that also has a range only applies to the `openings`.
    """

    data: StudyData
    given: Values
    ranges: Ranges

    @property
    def direction(self) -> Literal["maximize", "minimize"]:
        return "maximize" if self.data.schema.task.higher_is_better else "minimize"

    @property
    def _molecules(self) -> bool:
        return self.data.schema.featuriser is not None

    def chosen(self, params: Values) -> Values:
        """All that differs from the defaults in the trial with `params`."""
        return self.given | gather(None, **params)

    def settings(self, params: Values) -> Settings:
        return resolve(self.chosen(params), self.data.name, self._molecules)

    def _in_ranges(self, values: Values) -> Values:
        params = {key: as_parameter(values[key]) for key in self.ranges}
        return {key: value for key, value in params.items() if holds(self.ranges[key], value)}

    @property
    def openings(self) -> list[Values]:
        """The first trials, as far as they lie in the ranges: the paper's setting, then the defaults if they differ."""
        defaults = dict(self.settings({}))
        paper = defaults | paper_setting(self.data.name, self._molecules) | self.given
        first, second = self._in_ranges(paper), self._in_ranges(defaults)
        return [first] if first == second else [first, second]

    def describe(self) -> Values:
        """What a stored study remembers of its plan."""
        settings = self.settings({})
        return {
            "data": self.data.name,
            "digest": self.data.digest,
            "method": settings.label,
            "metric": self.data.schema.task.metric,
            "direction": self.direction,
            "ranges": as_written(self.ranges),
            # `space` only names the file that other settings came from, and its path differs between hosts.
            "settings": settings.model_dump(mode="json", exclude={"device", "space", *self.ranges}),
        }
