"""From columns of labels to `y` and a `Task`, with a note of all that was inferred."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from carnas_nni.config.data import DataSettings
from carnas_nni.data import cells, limits
from carnas_nni.data.header import listing
from carnas_nni.errors import DataError, SettingsError, nearest
from carnas_nni.metrics import metrics_for
from carnas_nni.schema import Task, TaskKind

_YES = {"1", "1.0", "+", "true", "t", "yes", "y", "active", "positive", "pos", "toxic", "hit", "high", "pass"}
_NO = {"0", "0.0", "-", "false", "f", "no", "n", "inactive", "negative", "neg", "low", "fail"}
_NEGATIONS = ("non", "non-", "non ", "non_", "not ", "not_", "no ", "in", "un", "im")
_FEW_CLASSES = 10
_RARE = 0.02


@dataclass(frozen=True, eq=False)
class Column:
    """One target, read as numbers or as words.

    Attributes:
        values: NaN where missing or unreadable. For words, an index into `words`.
        kind: What the column looks like on its own.
        words: The distinct words as first written, or `None` for numbers.
        errors: By row, why a cell cannot be read.
    """

    name: str
    values: np.ndarray
    kind: TaskKind
    words: tuple[str, ...] | None = None
    errors: Mapping[int, str] = field(default_factory=dict)
    markers: tuple[str, ...] = ()

    @property
    def distinct(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])

    def label(self, value: float) -> str:
        return f"{value:.12g}" if self.words is None else self.words[int(value)]

    @property
    def is_yes_or_no(self) -> bool:
        return None not in _polarity([cells.tidy(self.label(value)) for value in self.distinct[:9]])


@dataclass(frozen=True, eq=False)
class Labels:
    y: np.ndarray
    task: Task
    notes: tuple[str, ...]


def number_column(name: str, values: np.ndarray, are_classes: bool | None = None) -> Column:
    """Two whole values are binary. More are classes if `are_classes`, by default if they count up from 0 or 1."""
    values = values.astype(np.float64)
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    whole = bool((distinct == distinct.round()).all())
    if are_classes is None:
        counts_up = (np.diff(distinct) == 1).all() and np.isin(distinct[:1], (-1, 0, 1)).all()
        are_classes = bool(counts_up) and len(distinct) <= min(_FEW_CLASSES, len(known) - 1)
    if whole and (len(distinct) == 2 or set(distinct) <= {0, 1}):
        return Column(name, values, "binary")
    return Column(name, values, "multiclass" if whole and are_classes else "regression")


def text_column(
    name: str, texts: Sequence[str], settings: DataSettings, where: str, delimiter: str | None = None
) -> Column:
    """Numbers if most cells are, else words. A stray cell is an error, never a class of its own."""
    tidied = {text: cells.tidy(text) for text in dict.fromkeys(texts)}
    keys = [tidied[text] for text in texts]
    written = {key: text.strip() for text, key in reversed(tidied.items())}
    counts = Counter(key for key in keys if key not in cells.MISSING)
    sure = {key: count for key, count in counts.items() if key not in cells.MISSING_UNLESS_CLASS}
    numeric = sum(count for key, count in sure.items() if cells.is_number(key))
    as_words = numeric < sum(sure.values()) and (
        settings.task == "multiclass"
        or None not in _polarity(list(sure))
        or (settings.task != "regression" and 2 * numeric < sum(sure.values()))
    )
    if as_words:
        values, missing, problem = _word_values(counts, written, settings)
    else:
        mark = {"point": ".", "comma": ",", None: None}[settings.decimal]
        values = cells.read_numbers(f"{where}, column {name!r}", sure, mark, delimiter)
        missing, problem = cells.MISSING | cells.MISSING_UNLESS_CLASS, "is not a finite number"
    array = np.array([values.get(key, np.nan) for key in keys], dtype=np.float64)
    errors = {
        row: f"{texts[row][:60]!r} in column {name!r} {problem}"
        for row, key in enumerate(keys)
        if key not in values and key not in missing
    }
    markers = tuple(sorted(written[key] for key in written if key and key in missing))
    if not as_words:
        return Column(name, array, number_column(name, array).kind, None, errors, markers)
    binary = len(values) <= 2 or settings.positive or None not in _polarity(list(values))
    words = tuple(written[key] for key in values)
    return Column(name, array, "binary" if binary else "multiclass", words, errors, markers)


def _word_values(
    counts: Mapping[str, int], written: Mapping[str, str], settings: DataSettings
) -> tuple[dict[str, float], frozenset[str], str]:
    """The number of each word that is a class, the markers of a missing label, and what ails other words."""
    dash_is_class = "+" in counts
    missing = cells.MISSING | {m for m in cells.MISSING_UNLESS_CLASS - {"none"} if m != "-" or not dash_is_class}
    words = sorted(set(counts) - missing)
    sides = dict(zip(words, _polarity(words), strict=True))
    problem = ""
    graded = "high" in sides and "low" in sides  # Among these, "medium" and "none" are classes.
    # Beside yes and no, a rare word is a slip, and a common one is a third class.
    others = [counts[word] for word in words if sides[word] is None and word != "none"]
    slips = settings.task == "binary" or max(others, default=0) <= max(1, _RARE * sum(counts.values()))
    if {True, False} <= set(sides.values()) and slips and settings.task != "multiclass" and not graded:
        missing |= {"none"}
        yes, no = (next(written[word] for word in words if sides[word] is side) for side in (True, False))
        problem = f"is neither {yes!r} nor {no!r} (--task multiclass makes it a class)"
        words = [word for word in words if word != "none" and (settings.positive or sides[word] is not None)]
    return {word: float(index) for index, word in enumerate(words)}, missing, problem


def _polarity(words: Sequence[str]) -> list[bool | None]:
    """For each tidy word, whether it means yes, no, or nothing that we know."""

    def side(word: str) -> bool | None:
        if word in _YES or word in _NO:
            return word in _YES
        if any(word.startswith(n) and word.removeprefix(n) in known for n in _NEGATIONS):
            return False
        if any(n + word in known for n in _NEGATIONS):
            return True
        if word[-1:] in ("+", "-") and {word[:-1] + "+", word[:-1] + "-"} == known:
            return word[-1] == "+"
        return None

    known = set(words)
    return [side(word) for word in words]


def encode(where: str, columns: Sequence[Column], settings: DataSettings) -> Labels:
    """Settle the kind of task and number the classes."""
    check_target_count(where, len(columns))
    if not any(len(column.distinct) for column in columns):
        raise DataError(f"{where} has no labels in {listing([column.name for column in columns])}.")
    kind = settings.task or _kind(where, columns, settings)
    _check_positive(columns, kind, settings)
    y, classes = [], []
    for column in columns:
        if kind == "regression":
            y.append(column.values)
            continue
        groups = _two_classes(where, column, settings) if kind == "binary" else _classes(where, column)
        values = np.full(len(column.values), np.nan)
        for number, members in enumerate(groups.values()):
            values[np.isin(column.values, members)] = number
        y.append(values)
        classes.append(tuple(groups))
    if kind == "multiclass" and len(columns) > 1:
        raise SettingsError(f"A multiclass task has one target, not {len(columns)}. Choose it with --targets.")
    names = tuple(column.name for column in columns)
    task = Task(kind=kind, names=names, metric=metrics_for(kind)[0], classes=tuple(classes))
    table = np.stack(y, axis=1).astype(np.float32)
    return Labels(table, task, _notes(task, table, columns, inferred=settings.task is None))


def check_target_count(where: str, count: int) -> None:
    if count > limits.TARGETS:
        raise DataError(f"{where} has {count:,} targets; the limit is {limits.TARGETS:,}. Choose with --targets.")


def _kind(where: str, columns: Sequence[Column], settings: DataSettings) -> TaskKind:
    filled = [column for column in columns if len(column.distinct)]
    kinds = {column.kind for column in filled}
    if settings.positive or kinds == {"binary"}:
        return "binary"
    if len(columns) == 1:
        return columns[0].kind
    if "binary" not in kinds and all(column.words is None for column in filled):
        return "regression"
    examples = ", ".join(f"{name!r} looks {kind}" for kind, name in {c.kind: c.name for c in filled}.items())
    raise DataError(
        f"{where}: several targets must be all binary or all numbers, but {examples}. "
        "Choose fewer with --targets, or set --task regression."
    )


def _is_positive(column: Column, value: float, settings: DataSettings) -> bool:
    label = cells.tidy(column.label(value))
    return any(label in (key, key.removesuffix(".0")) for key in map(cells.tidy, settings.positive or ()))


def _check_positive(columns: Sequence[Column], kind: TaskKind, settings: DataSettings) -> None:
    if not settings.positive:
        return
    if kind != "binary":
        raise SettingsError(f"`positive` makes a binary task, so it does not go with the task {kind!r}.")
    labels = {cells.tidy(c.label(value)): c.label(value) for c in columns for value in c.distinct[:50]}
    for word in settings.positive:
        if cells.tidy(word) not in labels and cells.tidy(word).removesuffix(".0") not in labels:
            raise SettingsError(f"`positive` is {word!r}, but no label is. {nearest(word, labels.values())}")


def _two_classes(where: str, column: Column, settings: DataSettings) -> dict[str, list[float]]:
    """The name and the values of the negative class, then of the positive."""
    distinct = column.distinct.tolist()
    labels = [column.label(value) for value in distinct]
    chosen = [_is_positive(column, value, settings) for value in distinct]
    known = _polarity([cells.tidy(label) for label in labels])
    if any(chosen) or (settings.positive and column.words and len(distinct) == 1):
        sides = chosen
    elif None not in known and (len(set(known)) == 2 or len(known) < 2):
        sides = [bool(side) for side in known]
    elif len(distinct) == 2 and column.words and (known.count(True) == 1 or known.count(False) == 1):
        sides = [side is True or (side is None and False in known) for side in known]
    elif len(distinct) <= 2:
        sides = [False, True][: len(distinct)]
    else:
        raise DataError(
            f"{where}: column {column.name!r} has {len(distinct)} values ({listing(labels[:6])}), so it is not "
            "binary. Choose another --task, or name the positive labels with --set positive=LABEL."
        )
    groups = {}
    for side in (False, True):
        members = [i for i, s in enumerate(sides) if s is side]
        name = " or ".join(labels[i] for i in members[:6]) + " or ..." * (len(members) > 6)
        groups[name or (str(int(side)) if set(labels) <= {"0", "1"} else "other")] = [distinct[i] for i in members]
    return groups


def _classes(where: str, column: Column) -> dict[str, list[float]]:
    distinct, labelled = column.distinct.tolist(), int((~np.isnan(column.values)).sum())
    if not 2 <= len(distinct) <= limits.CLASSES or len(distinct) == labelled:
        raise DataError(
            f"{where}: column {column.name!r} has {len(distinct):,} different values in {labelled:,} labels, such "
            f"as {column.label(distinct[0])!r}. A multiclass task needs 2 to {limits.CLASSES:,} classes that "
            "recur. Check --targets and --task."
        )
    return {column.label(value): [value] for value in distinct}


def _notes(task: Task, y: np.ndarray, columns: Sequence[Column], inferred: bool) -> tuple[str, ...]:
    subject = repr(task.names[0]) if len(task.names) == 1 else f"{len(task.names)} targets"
    note = f"Task: {task.kind}, for {subject}{' (inferred; --task overrides)' * inferred}."
    if task.kind == "multiclass":
        note += f" Classes: {listing(task.classes[0])}."
    notes = [note]
    if task.kind == "binary":
        for no, yes in dict.fromkeys(task.classes):
            if (no, yes) != ("0", "1"):
                notes.append(f"The positive class is {yes!r}, against {no!r} (--set positive=LABEL overrides).")
    if gaps := int(np.isnan(y).sum()):
        markers = sorted({marker for column in columns for marker in column.markers})
        written = f" (blank or {listing(markers)})" if markers else ""
        notes.append(f"{gaps:,} of {y.size:,} labels are missing{written}; losses and scores leave them out.")
    return tuple(notes)
