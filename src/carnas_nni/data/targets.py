"""Which columns of a table are the labels, when the user does not say."""

import re
from collections.abc import Callable, Sequence

from carnas_nni.data import cells
from carnas_nni.data.header import listing, words
from carnas_nni.data.labels import Column
from carnas_nni.errors import DataError

# A column whose name ends in one of these words describes a row and does not label it.
_NOT_LABELS = {
    *("id", "cid", "sid", "molid", "molregno", "index", "idx", "num", "no", "nr", "row", "cas", "casrn"),
    *("name", "title", "compound", "molecule", "formula", "smiles", "inchi", "inchikey", "scaffold"),
    *("note", "notes", "comment", "comments", "remark", "remarks", "description", "reference", "doi", "url", "date"),
    *("vendor", "supplier", "source", "batch", "split", "fold", "unit", "units"),
}
_MEASUREMENT = re.compile(r"[<>~=\u2264\u2265 ]*[+-]?[.,]?\d[\d.,e+-]*(?: ?[^\d\s-]+)?")
_MOST_WORDS = 20


def infer_targets(
    where: str,
    names: Sequence[str],
    texts: Sequence[Sequence[str]],
    taken: set[int],
    read: Callable[[int], Column],
) -> list[int]:
    """The one column that could be a label, or all such columns if each holds yes and no.

    Args:
        texts: The cells of each column.
        taken: The columns that have another use.
        read: Reads a column as labels.
    """
    others = [index for index in range(len(names)) if index not in taken]
    found = [index for index in others if _could_label(names[index], texts[index])]
    if len(found) == 1 or (found and all(read(index).is_yes_or_no for index in found)):
        return found
    if not others:
        raise DataError(f"{where} has no label column: it has only {listing(names)}.")
    raise DataError(
        f"{where}: it is not clear which columns are the labels. Choose with --targets from: "
        f"{listing([names[index] for index in others])}."
    )


def _could_label(name: str, texts: Sequence[str]) -> bool:
    parts = words(name)
    if not parts or parts[-1] in _NOT_LABELS or parts[0] == "unnamed":
        return False
    distinct = {cells.tidy(text) for text in set(texts)} - cells.MISSING
    if not distinct:
        return False
    measured = sum(bool(cells.is_number(key) or _MEASUREMENT.fullmatch(key)) for key in distinct)
    return 2 * measured >= len(distinct) or len(distinct) <= min(_MOST_WORDS, max(2, len(texts) // 2))
