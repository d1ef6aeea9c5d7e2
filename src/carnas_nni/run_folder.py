"""The folder of one run. `run.json` is written first, and `metrics.json` last: it marks the run as finished."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from carnas_nni.errors import StorageError
from carnas_nni.files import read_json, write_json

RUN, METRICS, HISTORY, PREDICTIONS = "run.json", "metrics.json", "history.csv", "predictions.safetensors"
CHECKPOINTS = "checkpoints"
RUN_FORMAT = 1
_RESULTS = (METRICS, "model.json", "model.safetensors", HISTORY, PREDICTIONS, "report.html", "report.json")


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).is_file()


def _has_checkpoint(folder: Path) -> bool:
    return any((folder / CHECKPOINTS).glob("*.safetensors"))


def has_work(folder: Path) -> bool:
    """Whether there is a run here that has got anywhere. One that failed before its first checkpoint has not."""
    return (folder / RUN).is_file() and (is_finished(folder) or _has_checkpoint(folder))


def check_same(folder: Path, identity: dict[str, Any]) -> None:
    stored = read_json(folder / RUN)
    if not isinstance(stored, dict) or stored.get("format_version") != RUN_FORMAT:
        raise StorageError(f"{folder / RUN} is damaged, or from a newer version of carnas-nni.")
    if stored.get("digest") != identity["digest"]:
        raise StorageError(f"{folder} was started on other data, labels or split. Choose another folder.")
    if (space := stored.get("own_space")) != identity["own_space"]:
        before, now = (name or "the built-in space" for name in (space, identity["own_space"]))
        raise StorageError(f"{folder} was started on {before}, not on {now}. Choose another folder.")
    for key, value in stored.get("settings", {}).items():
        if key != "device" and identity["settings"].get(key) != value:
            raise StorageError(
                f"{folder} was started with {key}={value}, not {identity['settings'].get(key)}. "
                "Give the same settings again, or choose another folder."
            )


def check_free(folder: Path, resume: bool, overwrite: bool) -> None:
    """Refuse a folder whose content would be lost."""
    if folder.exists() and not folder.is_dir():
        raise StorageError(f"{folder} is a file. A run needs a folder.")
    if overwrite or (resume and (folder / RUN).exists()):
        return
    if is_finished(folder):
        raise StorageError(f"{folder} holds a finished run. Choose another folder, or add --overwrite.")
    if _has_checkpoint(folder):
        raise StorageError(f"{folder} holds an unfinished run. Add --resume to go on, or --overwrite to start again.")
    if found := [name for name in _RESULTS if (folder / name).exists()]:
        raise StorageError(f"{folder} already holds {found[0]}. Choose another folder, or add --overwrite.")


@contextmanager
def claim(folder: Path, identity: dict[str, Any], resume: bool, overwrite: bool) -> Iterator[None]:
    """Hold `folder` for the run that `identity` (`data`, `digest`, `settings`, `own_space`) describes."""
    check_free(folder, resume, overwrite)
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StorageError(f"Another process is training in {folder}.") from None
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}.") from error
    try:
        if resume and not overwrite and has_work(folder):
            check_same(folder, identity)
        else:
            for name in _RESULTS:
                (folder / name).unlink(missing_ok=True)
            drop_checkpoints(folder)
            write_json(folder / RUN, {"format_version": RUN_FORMAT} | identity)
        yield
    finally:
        lock.release()


def drop_checkpoints(folder: Path) -> None:
    """Remove the checkpoints, and any file that a killed process left half written."""
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    for scratch in folder.glob(".*.part"):
        scratch.unlink()
