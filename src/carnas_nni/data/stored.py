"""Where named sets live, and how a missing one is fetched."""

import logging
import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from carnas_nni.data.source import Parts, Source
from carnas_nni.errors import DataError

_TIMEOUT = (10, 60)  # Seconds to connect, and of silence.
_log = logging.getLogger(__name__)


def roots() -> list[Path]:
    """The folders to look in: `CARNAS_DATA`, and the user's cache if that is unset or read-only."""
    cache = user_cache_path("carnas-nni")
    if not os.environ.get("CARNAS_DATA"):
        return [cache]
    root = Path(os.environ["CARNAS_DATA"]).expanduser()
    return [root, cache] if root.exists() and not os.access(root, os.W_OK) else [root]


def find(folder: str) -> Path | None:
    return next((root / folder for root in roots() if any((root / folder).glob("*"))), None)


def obtain(folder: str, url: str, read: Callable[[Path], Source]) -> Source:
    """Read the set in `folder`. If there is none, fetch the zip at `url`, and keep it once it reads well."""
    if found := find(folder):
        return read(found)
    target = roots()[-1] / folder
    _log.info("Downloading %s to %s", url, target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder}.", dir=target.parent) as scratch:
            unpacked = _download(url, Path(scratch))
            source = read(unpacked)
            try:
                unpacked.rename(target)
            except OSError:
                if not find(folder):  # Else another process was faster.
                    raise
    except (OSError, DataError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(
            f"{folder} is not in {roots()[0]}, and the download failed: {_reason(error)}. Fetch {url}, unpack "
            f"it, and put the folder inside at {roots()[0] / folder}. Or set CARNAS_DATA to where {folder} is."
        ) from error
    return source


def _download(url: str, scratch: Path) -> Path:
    import requests
    from tqdm import tqdm

    archive = scratch / "archive.zip"
    with requests.get(url, stream=True, timeout=_TIMEOUT) as response, archive.open("wb") as file:
        response.raise_for_status()
        with tqdm(unit="B", unit_scale=True, leave=False, disable=None) as progress:
            for block in response.iter_content(1 << 16):
                progress.update(file.write(block))
    with zipfile.ZipFile(archive) as zipped:
        zipped.extractall(scratch / "content")
    folders = [path for path in (scratch / "content").glob("*") if path.is_dir() and path.name != "__MACOSX"]
    if len(folders) != 1:
        raise DataError("the archive does not hold one folder")
    return folders[0]


def _reason(error: Exception) -> str:
    import requests

    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no connection to the server"
    return str(error).rstrip(".")


def read_array(path: Path, dtype: type = np.int64, keep_blank: bool = False) -> np.ndarray:
    """`[rows, columns]` from comma-separated numbers without a header, gzipped or not."""
    try:
        frame = pd.read_csv(path, header=None, dtype=dtype, skipinitialspace=True, skip_blank_lines=not keep_blank)
    except pd.errors.EmptyDataError:
        return np.zeros((0, 1), dtype)
    except FileNotFoundError as error:
        raise DataError(f"{path} is missing. Restore it, or remove the set's folder to fetch it again.") from error
    except (OSError, EOFError, ValueError, OverflowError, zlib.error) as error:
        raise DataError(f"{path} is damaged: {str(error).strip()}. Restore it, or remove the set's folder.") from error
    return np.array(frame.to_numpy(), order="C")


def check_parts(folder: Path, parts: Parts, count: int) -> None:
    rows = np.concatenate(list(parts.values()))
    if len(np.unique(rows)) < len(rows) or ((rows < 0) | (rows >= count)).any():
        raise DataError(f"The split in {folder} must name graphs from 0 to {count - 1}, each at most once.")
