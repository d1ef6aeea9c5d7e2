"""Charts of a run's training and of its data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from carnas_nni.reporting.charts import BLUE, COLOURS, GREY, ORANGE, chart, colour, legend, panels, short
from carnas_nni.reporting.records import PartFacts

_TITLES = {
    "pred": "Prediction loss",
    "cpred": "Causal prediction loss",
    "arch": "Architecture variance",
    "op": "Prototype similarity",
    "sigma": "Sigma",
    "loss": "Total loss",
}
_PART_COLOURS = {"train": GREY, "valid": BLUE, "test": ORANGE}


@chart
def history_chart(history: pd.DataFrame, metric: str) -> Figure:
    """A panel per loss term and one for validation; a line per network and stage."""
    terms = history.drop(columns=["member", "stage", "epoch", "valid", "cpu_seconds", "cpu_elapsed"], errors="ignore")
    columns = ["valid", *terms.select_dtypes("number")]
    figure, axes = panels(len(columns), 4, 2.4 if len(columns) > 4 else 2.9)
    stages, lines = history["stage"].unique().tolist(), {}
    for column, ax in zip(columns, axes, strict=True):
        for (_, stage), run in history.groupby(["member", "stage"], sort=False):
            shade = ORANGE if column == "valid" and len(stages) == 1 else colour(stages.index(stage))
            marker = "o" if len(run) <= 15 else None
            [lines[stage]] = ax.plot(run["epoch"], run[column], color=shade, marker=marker, markersize=3.5)
        title = f"Validation {metric}" if column == "valid" else _TITLES.get(column, f"Loss: {column}")
        ax.set(title=short(title), xlabel="epoch")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        ax.yaxis.set_major_locator(MaxNLocator(5))
    if len(stages) > 1:
        legend(figure, lines)
    return figure


@chart
def shift_chart(parts: dict[str, PartFacts], unit: str) -> Figure:
    """Each part's sizes and, for molecules, its similarity to the training set."""
    similar = all(facts.similarity for facts in parts.values())
    figure, axes = panels(1 + similar, 2, 3.0)
    sizes = {name: np.repeat(list(facts.sizes), list(facts.sizes.values())) for name, facts in parts.items()}
    top = int(max(np.quantile(values, 0.98) for values in sizes.values())) + 1
    step = top // (30 if similar else 60) + 1
    shown: list[tuple[dict[str, Any], Any, str, str]]
    shown = [(sizes, np.arange(0, top + 2 * step, step), "Size", f"{unit} (the last bar holds all larger)")]
    if similar:
        values = {name: np.array(facts.similarity) for name, facts in parts.items()}
        shown.append((values, np.linspace(0, 1, 21), "Nearest training molecule", "Tanimoto similarity"))
    lines = {}
    for ax, (by_part, bins, title, label) in zip(axes, shown, strict=True):
        for name, found in by_part.items():
            shares = np.histogram(found.clip(max=bins[-1]), bins)[0] / len(found)
            shade = _PART_COLOURS.get(name, COLOURS[2])
            ax.stairs(shares, bins, fill=True, color=shade, alpha=0.35 if name == "train" else 0.08)
            lines[name] = ax.stairs(shares, bins, color=shade, linewidth=1.6)
        ax.set(title=title, xlabel=label, ylabel="share of the part")
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(figure, lines)
    return figure
