"""What the text of a cell means: a number, a missing value, or something a spreadsheet would run."""

import re
import unicodedata
from collections.abc import Iterable

from carnas_nni.errors import DataError

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "nd", "n.d.", "nt", "?", "missing", "not tested"}
)
MISSING_UNLESS_CLASS = frozenset({"-", "--", ".", "none"})

_LARGEST = 3.4e38  # Labels are float32.
_SIGNED_NUMBER = re.compile(r"\s*[+-](?:[.,]?\d[\d.,' \xa0\u202f]*(?:[eE][+-]?\d+)?\s*%?)?\s*")
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?", re.ASCII)


_PLAIN = {mark: _number_pattern(mark, " '") for mark in ".,"}
_GROUPED = {".": _number_pattern(".", ", '"), ",": _number_pattern(",", ". '")}


def tidy(cell: str) -> str:
    """The form in which cells are compared: lower case, plain digits and signs, no outer space."""
    if not cell.isascii():
        # Superscripts stay as they are: flattened, ten cubed would read as 103.
        flat = (c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in cell)
        cell = unicodedata.normalize("NFC", "".join(flat)).translate({0x2212: "-", 0x2013: "-", 0x2014: "-"})
    return cell.strip().casefold()


def is_number(cell: str) -> bool:
    """Whether a tidy cell is a number with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _GROUPED.values())


def read_numbers(where: str, cells: Iterable[str], decimal: str | None, delimiter: str | None) -> dict[str, float]:
    """The values of those tidy cells of a column that are numbers, all read with one decimal mark.

    Raises:
        DataError: If `decimal` is not given and the cells leave it open, as `1,234` does.
    """
    numbers = [cell for cell in cells if is_number(cell)]
    mark = decimal or _decimal_mark(where, numbers, delimiter)
    plain = str.maketrans({" ": None, "'": None, ".": None, ",": None} | {mark: "."})
    values = {cell: float(cell.translate(plain)) for cell in numbers if _GROUPED[mark].fullmatch(cell)}
    return {cell: value for cell, value in values.items() if abs(value) < _LARGEST}


def _decimal_mark(where: str, numbers: list[str], delimiter: str | None) -> str:
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    fitting = [mark for mark, pattern in _GROUPED.items() if all(map(pattern.fullmatch, marked))]
    if not marked:
        return "."
    if len(fitting) == 1:
        # Among "2,5" and "1.234", the point may be a slip. It groups thousands only if some cell proves so.
        proven = any(cell.count(".") + cell.count(",") > 1 for cell in marked)
        if proven or all(map(_PLAIN[fitting[0]].fullmatch, marked)):
            return fitting[0]
    elif fitting and delimiter != ";" and not any("," in cell for cell in marked):
        return "."
    examples = dict.fromkeys(cell for mark in ",." for cell in [c for c in marked if mark in c][:1])
    raise DataError(
        f"{where}: cannot tell the decimal mark from {' and '.join(map(repr, examples))}. "
        "Give it with --set decimal=point or --set decimal=comma."
    )


def as_text(cell: str) -> str:
    """`cell`, after an apostrophe if a spreadsheet would run it as a formula. Numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
