"""The summary as Markdown and as LaTeX. Users' names stay text in both."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from carnas_nni.comparison.summary import Row

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def _shown(value: Any, form: str) -> str:
    return "" if value is None else format(value, form)


def _frame(rows: Sequence[Row], reference: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Data": row["dataset"],
            "Method": row["method"],
            "Metric": row["metric"],
            "Mean": _shown(row["mean"], ".4f") or ("undefined" if row["seeds"] else "failed"),
            "SD": _shown(row["std"], ".4f"),
            "Seeds": str(row["seeds"]),
            "Seconds": _shown(row["seconds"], ".0f"),
            f"Difference from {reference}": _shown(row["difference"], "+.4f"),
            "Interval": "" if row["low"] is None else f"{row['low']:+.4f} to {row['high']:+.4f}",
        }
        for row in rows
    )


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _latex_text(text: str) -> str:
    return re.sub(r"[\\~^&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), " ".join(text.split()))


def markdown(rows: Sequence[Row], reference: str, notes: Sequence[str]) -> str:
    frame = _frame(rows, reference)
    lines = [[_markdown_text(cell) for cell in line] for line in [list(frame.columns), *frame.to_numpy().tolist()]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    table = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    return "\n".join([*table, "", *(f"- {_markdown_text(note)}" for note in notes)]) + "\n"


def latex(rows: Sequence[Row], reference: str, notes: Sequence[str]) -> str:
    """A `table` that needs the package booktabs."""
    frame = _frame(rows, reference).map(_latex_text).rename(columns=_latex_text)
    return frame.to_latex(index=False, column_format="lllrrrrrr", caption=_latex_text(" ".join(notes)))
