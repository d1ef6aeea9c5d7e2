"""Where the tables of an explanation go: into memory, or chunk by chunk into files."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from carnas_nni.data.cells import as_text
from carnas_nni.errors import StorageError
from carnas_nni.explaining.tables import COLUMNS
from carnas_nni.files import atomic

PAGE, PICTURES = "explanation.html", "pictures"


class InMemory:
    def __init__(self) -> None:
        self._tables: dict[str, list[pd.DataFrame]] = {}

    def add(self, name: str, table: pd.DataFrame) -> None:
        self._tables.setdefault(name, []).append(table)

    def read(self, name: str) -> pd.DataFrame | None:
        return pd.concat(self._tables[name], ignore_index=True) if name in self._tables else None


class InFolder:
    """The files appear when `stack` closes without an error."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        if folder.exists() and not folder.is_dir():
            raise StorageError(f"{folder} is a file. An explanation needs a folder.")
        self.folder, self._stack = folder, stack
        self._scratch: dict[str, Path] = {}
        if not (folder / PAGE).exists() and (found := self._own_files(COLUMNS)):
            raise StorageError(f"{found[0]} is not from an earlier explanation. Choose another folder.")

    def _own_files(self, tables: Iterable[str]) -> list[Path]:
        paths = [*(self.folder / f"{name}.csv" for name in tables), *self.folder.glob(f"{PICTURES}/row-*.svg")]
        return [path for path in paths if path.is_file()]

    def add(self, name: str, table: pd.DataFrame) -> None:
        if new := name not in self._scratch:
            self._scratch[name] = self._stack.enter_context(atomic(self.folder / f"{name}.csv"))
        safe = {
            column: table[column].astype(int) if kind is bool else table[column].map(as_text)
            for column, kind in COLUMNS[name].items()
            if kind in (bool, str)
        }
        table.assign(**safe).to_csv(
            self._scratch[name], mode="w" if new else "a", header=new, index=False, float_format="%.8g"
        )

    def drop_stale(self) -> None:
        """Remove an earlier explanation's pictures, and its tables that this one does not replace."""
        for path in self._own_files(COLUMNS.keys() - self._scratch.keys()):
            path.unlink()

    def read(self, name: str) -> pd.DataFrame | None:
        if name not in self._scratch:
            return None
        blanks = {"prediction": "", "share_elsewhere": ""}
        path = self.folder / f"{name}.csv"
        return pd.read_csv(path, dtype=COLUMNS[name], keep_default_na=False, na_values=blanks)
