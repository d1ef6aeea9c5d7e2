"""Tables of SMILES as a stream of rows of text: delimited text, SMILES lists, xlsx and data frames."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from carnas_nni.config.data import DataSettings
from carnas_nni.data import limits
from carnas_nni.data.header import Header, find_header, listing, smiles_column
from carnas_nni.data.molecules import is_smiles
from carnas_nni.errors import DataError, nearest

_HEAD = 100  # The header must be among this many lines.
_DELIMITERS = ",\t;|"
_SMILES_LISTS = (".smi", ".smiles", ".ism", ".cxsmiles")
_OTHER_FORMATS = (".xls", ".ods", ".sdf", ".mol", ".mol2", ".parquet", ".zip", ".bz2", ".xz", ".npy", ".npz")
_PICKLES = (".pt", ".pth", ".pkl", ".pickle")
_SMILES_AND_REST = re.compile(r"(\S+(?: \|[^|]*\|)?)\s*(.*)")

Record = tuple[int, Sequence[str]]


class Row(NamedTuple):
    """`number` is the line or row that an editor shows. `error` is set if the cells do not fit the header."""

    number: int
    cells: Sequence[str]
    error: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """An open table. `rows` can be read once, has no blank rows, and gives one cell per column.

    Attributes:
        smiles: The number of the SMILES column.
        unit: What a message calls a `Row.number`.
    """

    name: str
    columns: Sequence[str]
    smiles: int
    rows: Iterator[Row]
    unit: str = "line"
    delimiter: str | None = None
    notes: tuple[str, ...] = ()


def open_table(path: Path, settings: DataSettings) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _PICKLES:
        raise DataError(f"{path} is a pickle, which can run code. Load it in Python and pass the graphs.")
    if suffix in _OTHER_FORMATS:
        raise DataError(f"Cannot read {path}: save it as a CSV, TSV or xlsx table with a SMILES column.")
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(path, settings)
    return _text(path, settings, is_list=suffix in _SMILES_LISTS)


def frame_table(frame: pd.DataFrame, settings: DataSettings) -> Table:
    name, columns = "The data frame", [str(column) for column in frame.columns]
    rows = (Row(i, [cell_text(v) for v in values]) for i, values in enumerate(frame.itertuples(False, None)))
    head = list(islice(rows, _HEAD))
    header = find_header([columns, *(row.cells for row in head)], settings.smiles_column)
    smiles = smiles_column(name, columns, header if header and header.row == 0 else None, settings.smiles_column)
    return Table(name, columns, smiles, chain(head, rows), unit="row")


def cell_text(value: object) -> str:
    return "" if pd.isna(value) is True else str(value)


def _text(path: Path, settings: DataSettings, is_list: bool) -> Table:
    rest = _lines(path, settings.encoding)
    head = list(islice(rest, _HEAD))
    filled = [line for line in head if line.strip()]
    if not filled:
        raise DataError(f"{path} is empty.")
    splits = {d: list(_records(path, head, d, padded=True, strict=False)) for d in _DELIMITERS}
    headers = {d: h for d in _DELIMITERS if (h := find_header([c for _, c in splits[d]], settings.smiles_column))}
    if not headers:
        if is_list or _starts_with_smiles(filled):
            return _smiles_list(path, chain(head, rest), settings)
        widest = max((cells for records in splits.values() for _, cells in records[:5]), key=len)
        smiles_column(str(path), widest, None, settings.smiles_column)
    delimiter = max(headers, key=lambda d: headers[d].merit)
    header = headers[delimiter]
    start, names = splits[delimiter][header.row]
    if is_list and len(names) == 1:
        return _smiles_list(path, chain(head, rest), settings)
    padded = delimiter in head[start - 1] and all(p.startswith(" ") for p in head[start - 1].split(delimiter)[1:2])
    records = _records(path, chain(head[start - 1 :], rest), delimiter, padded, first=start)
    return _table(str(path), records, header, settings, "line", delimiter)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.LINE_LENGTH + 1), ""), 1):
                if len(line) > limits.LINE_LENGTH:
                    raise DataError(f"{path}, line {number}: the limit is {limits.LINE_LENGTH:,} characters.")
                yield line
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or set `encoding`, "
            "such as with --set encoding=cp1252 or --set encoding=utf-16."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _records(
    path: Path, lines: Iterable[str], delimiter: str, padded: bool, strict: bool = True, first: int = 1
) -> Iterator[Record]:
    """Each record with the line where it starts. `padded` means that a space follows each delimiter."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        if strict or line == first:
            raise DataError(
                f"{path}, line {line}: {error}. Look for a quote that is not closed; "
                "a quote inside a quoted cell must be doubled."
            ) from error


def _table(
    name: str,
    records: Iterator[Record],
    header: Header,
    settings: DataSettings,
    unit: str,
    delimiter: str | None,
) -> Table:
    """The table whose header is the first of `records`."""
    start, names = next(records)
    smiles = smiles_column(name, names, header, settings.smiles_column)
    records = (record for record in records if any(map(str.strip, record[1])))
    head = list(islice(records, _HEAD))
    width = len(names)
    while not names[width - 1].strip() and not any("".join(cells[width - 1 : width]).strip() for _, cells in head):
        width -= 1
    # In text, even an empty extra cell means that the others may have shifted, unless every row has one.
    longest = max(len(names), min((len(cells) for _, cells in head), default=0))

    def fit(number: int, cells: Sequence[str]) -> Row:
        if len(cells) == width:
            return Row(number, cells)
        if any(map(str.strip, cells[width:])) or (delimiter and len(cells) > longest):
            fix = f"; put quotes around a cell that holds {delimiter!r}" if delimiter else ""
            return Row(number, cells[:width], f"the row has {len(cells)} cells but the header has {width}{fix}")
        return Row(number, [*cells[:width], *[""] * (width - len(cells))])

    notes = (f"The header is {unit} {start}; what is above it was passed over.",) if start > 1 else ()
    rows = (fit(*record) for record in chain(head, records))
    return Table(name, names[:width], smiles, rows, unit, delimiter, notes)


def _starts_with_smiles(lines: Sequence[str]) -> bool:
    """Whether text without a delimited header is a SMILES list all the same."""
    firsts = [line.split()[0] for line in lines]
    readable = [is_smiles(word) for word in firsts]
    return (readable[0] or firsts[0].lower() == "smiles") and 2 * sum(readable) >= len(readable)


def _smiles_list(path: Path, lines: Iterable[str], settings: DataSettings) -> Table:
    """Lines of a SMILES, white space and a name. A header may name further columns."""
    filled: Iterator[tuple[int, str]] = ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())
    first = next(filled)
    names = first[1].lstrip("# ").split()
    header = find_header([names[:1]], settings.smiles_column)
    if settings.smiles_column:
        smiles_column(str(path), names, header, settings.smiles_column)
    if not header:
        names, filled = ["smiles", "name"], chain([first], filled)

    def split(number: int, line: str) -> Row:
        smiles, rest = _SMILES_AND_REST.findall(line)[0]
        cells = [smiles, *rest.split(None, len(names) - 2)]
        return Row(number, cells + [""] * (len(names) - len(cells)))

    names = names if len(names) > 1 else [*names, "name"]
    return Table(str(path), names, 0, (split(*line) for line in filled))


def _workbook(path: Path, settings: DataSettings) -> Table:
    sheets = _sheets(path)
    if settings.sheet is not None:
        if settings.sheet not in sheets:
            raise DataError(f"{path} has no sheet {settings.sheet!r}. {nearest(settings.sheet, sheets)}")
        sheets = {settings.sheet: sheets[settings.sheet]}
    heads = {name: list(islice(records, _HEAD)) for name, records in sheets.items()}
    headers = {name: h for name in heads if (h := find_header([c for _, c in heads[name]], settings.smiles_column))}
    if len(headers) > 1:
        raise DataError(f"{path} has SMILES in the sheets {listing(list(headers))}. Choose with --set sheet=NAME.")
    if not headers:
        widest = max((cells for head in heads.values() for _, cells in head[:5]), key=len, default=[])
        smiles_column(str(path), widest, None, settings.smiles_column)
    [(sheet, header)] = headers.items()
    return _table(str(path), chain(heads[sheet][header.row :], sheets[sheet]), header, settings, "row", None)


def _sheets(path: Path) -> dict[str, Iterator[Record]]:
    import openpyxl

    def unreadable(error: Exception) -> DataError:
        return DataError(f"Cannot read {path} as an xlsx workbook: {error}.")

    def records(name: str) -> Iterator[Record]:
        try:
            book[name].reset_dimensions()  # Some writers state too few rows, and the rest would be lost.
            for number, values in enumerate(book[name].iter_rows(values_only=True), 1):
                yield number, [cell_text(value) for value in values]
        except Exception as error:
            raise unreadable(error) from error

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except Exception as error:  # A damaged workbook fails in the zip, XML or openpyxl layer.
        raise unreadable(error) from error
    return {sheet.title: records(sheet.title) for sheet in book.worksheets}
