"""What a name or a path refers to."""

import os
from pathlib import Path

from carnas_nni.config.data import DataSettings
from carnas_nni.data import drugood, ogb, spmotif, stored, tu
from carnas_nni.data.source import Source
from carnas_nni.data.table import Table, open_table
from carnas_nni.errors import DataError, nearest

_NAMES = {name.lower(): name for name in (*ogb.SETS, *tu.SETS)}
_SPMOTIF = ("spmotif-0.7", "spmotif-0.8", "spmotif-0.9")


def locate(data: str | os.PathLike[str], settings: DataSettings) -> Source | Table:
    """The graphs of a named set or a folder, or the rows of a file. A name wins: write `./NCI1` for a folder."""
    text = os.fspath(data)
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises on Excel's "~$book.xlsx")
    exists = bool(text) and os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a very long name)
    if isinstance(data, str) or not exists:
        name = _NAMES.get(text.lower()) or _NAMES.get(text.lower().replace("_", "-"))
        if name in ogb.SETS:
            return ogb.with_targets(ogb.obtain(name), settings)
        if name in tu.SETS:
            return tu.obtain(name, settings)
        if spmotif.NAME.fullmatch(text.lower()) or (text.lower().startswith("spmotif") and not exists):
            return spmotif.read(text, settings)
    if exists and path.is_dir():
        name = path.resolve().name.replace("_", "-")
        return ogb.with_targets(ogb.read(name, path), settings) if name in ogb.SETS else tu.read(path, settings)
    if exists:
        return drugood.open_table(path) if is_drugood(path) else open_table(path, settings)
    if text.replace("-", "_").isidentifier() and len(text) < 100:
        if folder := stored.find(text):
            return tu.read(folder, settings)
        raise DataError(f"{text!r} is neither a file nor a named set. {nearest(text, [*_NAMES.values(), *_SPMOTIF])}")
    hint = nearest(path.name, [p.name for p in path.parent.glob("*.*")]) if len(text) < 250 else ""
    raise DataError(f"There is no file {text[:250]!r}.{f' {hint}' * hint.endswith('?')}")


def is_drugood(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).suffix.lower() == ".json"
