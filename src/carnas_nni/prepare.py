"""From what the user gave to a data set and the settings of a run on it."""

import logging
from collections.abc import Mapping
from typing import Any

from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import data_settings, resolve
from carnas_nni.data.dataset import Dataset
from carnas_nni.data.describe import describe_parts
from carnas_nni.data.load import load_dataset

_log = logging.getLogger(__name__)


def load_given(data: Any, given: Mapping[str, Any]) -> Dataset:
    """Load `data` under the checked settings `given`."""
    options = data_settings(given)
    # As keywords, they are refused for a data set that is read already.
    return load_dataset(data, options, **options.model_dump(exclude_defaults=True) if isinstance(data, Dataset) else {})


def read_data(data: Any, given: Mapping[str, Any]) -> Dataset:
    """Load `data`, and log what was found."""
    dataset = load_given(data, given)
    for note in dataset.notes:
        _log.info(note)
    _log.info(describe_parts(dataset).to_string())
    return dataset


def settings_for(dataset: Dataset, given: Mapping[str, Any]) -> Settings:
    return resolve(given, dataset.name, dataset.schema.featuriser is not None)
