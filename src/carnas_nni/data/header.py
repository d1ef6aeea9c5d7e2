"""Finds a table's header, as the row that names the SMILES column."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from carnas_nni.data.molecules import is_smiles
from carnas_nni.errors import DataError, nearest

_SAMPLE = 20
_COLUMNS_SHOWN = 30
_GIVEN, _PLAIN, _QUALIFIED, _VAGUE = 4, 3, 2, 1
_VAGUE_NAMES = ("mol", "molecule", "structure", "compound", "drug")


@dataclass(frozen=True)
class Header:
    """A row that could be the header. Among several, the one with the highest `merit` is.

    Attributes:
        smiles: The columns with an equal claim to hold the SMILES.
    """

    row: int
    smiles: tuple[int, ...]
    merit: tuple[int, ...]


def find_header(rows: Sequence[Sequence[str]], wanted: str | None) -> Header | None:
    """The header among a table's first rows. A title that mentions SMILES loses to the row with more names."""
    headers = []
    for index, cells in enumerate(rows):
        claims = {}
        for column, name in enumerate(cells):
            if strength := _strength(name, wanted):
                below = [row[column] for row in rows[index + 1 :] if column < len(row) and row[column].strip()]
                share = sum(map(is_smiles, below[:_SAMPLE])) / max(len(below[:_SAMPLE]), 1)
                if strength >= _PLAIN or share > (0.5 if strength == _VAGUE else 0):
                    claims[column] = (strength, share > 0)
        if claims:
            strength, filled = best = max(claims.values())
            merit = (filled, sum(bool(name.strip()) for name in cells), strength, -index)
            headers.append(Header(index, tuple(c for c in claims if claims[c] == best), merit))
    return max(headers, key=lambda header: header.merit, default=None)


def smiles_column(where: str, columns: Sequence[str], header: Header | None, wanted: str | None) -> int:
    if header and len(header.smiles) == 1:
        return header.smiles[0]
    if header:
        names = listing([columns[column] for column in header.smiles])
        raise DataError(f"{where} has several SMILES columns: {names}. Choose one with --smiles-column, or rename.")
    if wanted:
        raise DataError(f"{where} has no column {wanted!r}. {_hint(wanted, columns)}")
    raise DataError(
        f"{where} has no SMILES column. Its columns are: {listing(columns)}. "
        "Name the column with --smiles-column, or add a header row if there is none."
    )


def find_column(where: str, columns: Sequence[str], name: str) -> int:
    """The column called `name`: exactly, or else regardless of case, spaces and punctuation."""
    found = [i for i, column in enumerate(columns) if column.strip() == name.strip()] or [
        i for i, column in enumerate(columns) if words(column) == words(name) != []
    ]
    if len(found) > 1:
        raise DataError(f"{where} has {len(found)} columns called {name!r}. Rename all but one.")
    if not found:
        raise DataError(f"{where} has no column {name!r}. {_hint(name, columns)}")
    return found[0]


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case. A sign counts as one, to tell `CD4+` from `CD4-`."""
    return re.findall(r"[^\W_]+|[+-](?!\w)", unicodedata.normalize("NFKC", name).casefold())


def listing(names: Sequence[str]) -> str:
    more = len(names) - _COLUMNS_SHOWN
    return ", ".join(repr(name[:80]) for name in names[:_COLUMNS_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _hint(name: str, columns: Sequence[str]) -> str:
    offer = nearest(name, columns)
    return f"{offer + ' ' if offer.endswith('?') else ''}Its columns are: {listing(columns)}."


def _strength(name: str, wanted: str | None) -> int:
    parts = words(name)
    if wanted:
        return _GIVEN if name.strip() == wanted.strip() else _PLAIN if parts == words(wanted) != [] else 0
    if parts == ["smiles"]:
        return _PLAIN
    if any("smiles" in part or part in ("smi", "smile") for part in parts):
        return _QUALIFIED
    return _VAGUE if " ".join(parts) in _VAGUE_NAMES else 0
