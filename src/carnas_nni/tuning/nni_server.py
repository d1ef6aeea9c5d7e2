"""NNI's server, confined to loopback, for the length of a `with` block."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import nni
from nni.experiment import Experiment, ExperimentConfig, RunMode, launcher
from nni.experiment.config.utils import unset_base_path
from nni.experiment.launcher import get_stopped_experiment_config

from carnas_nni.config.sources import read_yaml
from carnas_nni.errors import SettingsError, StorageError, TrainingError
from carnas_nni.tuning.nni_api import Server

PRELOAD = Path(__file__).with_name("loopback.js")

_log = logging.getLogger(__name__)


def load_config(path: Path, resume: str | None = None) -> Any:
    """NNI's config in `path`, or the one that the experiment `resume` of that file was started with."""
    read_yaml(path)  # for its messages
    try:
        config = ExperimentConfig.load(path).canonical_copy()
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        unset_base_path()  # NNI leaves it set, and would then refuse every config
        raise SettingsError(f"NNI refuses {path}: {str(error) or 'a value is out of range'}") from error
    if resume is None:
        return config
    folder = Path(config.experiment_working_directory)
    if not (folder / resume / "db" / "nni.sqlite").is_file():
        raise StorageError(f"There is no experiment {resume!r} in {folder}.")
    return get_stopped_experiment_config(resume, folder)


def _choose_port(port: int | None) -> int:
    """`port` if it is free. Without one, 8080 or else any."""
    for candidate in [8080, 0] if port is None else [port]:
        try:
            with socket.create_server(("127.0.0.1", candidate)) as probe:
                return probe.getsockname()[1]
        except OSError:
            continue
    raise SettingsError(f"Port {port} is in use. Choose another with --port.")


@contextmanager
def serve(config: Any, port: int | None = None, resume: str | None = None) -> Iterator[Server]:
    """Start or resume the experiment. It stops with the block, and when this process is killed."""
    nni.silence_stdout()
    experiment, port = Experiment(config, id=resume), _choose_port(port)
    experiment._action = "resume" if resume else "create"  # as nnictl does, to run detached
    options = f'{os.environ.get("NODE_OPTIONS", "")} --require "{PRELOAD}"'
    try:
        with (
            patch.dict(os.environ, NODE_OPTIONS=options, CARNAS_EXPERIMENT_PID=str(os.getpid())),
            # NNI gives its server 3 s to answer, which is too short for a busy machine.
            patch.object(launcher, "_check_rest_server", partial(launcher._check_rest_server, retry=60)),
        ):
            experiment.start(port, run_mode=RunMode.Detach)
    except (OSError, RuntimeError, ValueError) as error:
        log = Path(config.experiment_working_directory, experiment.id, "log")
        raise TrainingError(f"NNI's server did not start: {error}. Its logs are in {log}.") from error
    try:
        _log.info("Experiment %s is at http://127.0.0.1:%d", experiment.id, port)
        yield Server(f"http://127.0.0.1:{port}")
    finally:
        experiment.stop()
