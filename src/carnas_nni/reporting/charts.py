"""The look of all charts. They are made without pyplot, and matplotlib's settings are left as they were."""

import io
import math
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#6b5b95", "#8c8c8c")
BLUE, ORANGE = COLOURS[:2]
INK, GREY = "#1f2937", "#9aa3b0"
WIDTH = 11.0

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "carnas",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": INK,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5cbd4",
    "axes.labelcolor": "#596273",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff3",
    "xtick.color": "#c5cbd4",
    "ytick.color": "#c5cbd4",
    "xtick.labelcolor": "#596273",
    "ytick.labelcolor": "#596273",
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.06,
}
Arguments = ParamSpec("Arguments")


def chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Turn a function that makes a figure into one that returns it as SVG, in our style."""

    @wraps(draw)
    def as_svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
            svg = io.StringIO()
            draw(*args, **kwargs).savefig(svg, format="svg", metadata={"Date": None})
        return svg.getvalue()

    return as_svg


def panels(count: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """`count` axes in even rows of at most `columns`, each `height` inches high."""
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH, height * rows), layout="constrained")
    axes = figure.subplots(rows, math.ceil(count / rows), squeeze=False, **shared).flatten().tolist()
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def short(text: object, most: int = 28) -> str:
    """A user's text as a label: on one line, without what XML cannot hold, and cut to `most` characters."""
    plain = "".join(char if char.isprintable() else " " for char in str(text))
    return plain if len(plain) <= most else f"{plain[: most - 1]}…"


def legend(figure: Figure, entries: dict[str, Any], title: str = "") -> None:
    """One legend above all panels, from labels and their artists."""
    labels = [f" {title}{short(name)}" for name in entries]  # A leading _ would hide an entry.
    columns = max(1, min(len(labels), 100 // (max(map(len, labels)) + 5)))
    figure.legend(list(entries.values()), labels, loc="outside upper right", ncols=columns, handletextpad=0.2)


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]
