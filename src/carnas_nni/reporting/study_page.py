"""The page of a study."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullLocator

from carnas_nni.reporting.charts import BLUE, GREY, ORANGE, chart, legend, panels, short
from carnas_nni.reporting.records import RunScores, Study, read_record, read_table
from carnas_nni.reporting.templates import metric_name, render

_PREFIX = "params_"


def _points(ax: Axes, x: pd.Series, trials: pd.DataFrame, best: int | None) -> dict[str, Any]:
    """Plot the trials' scores over `x`, and return the legend's entries."""
    kinds: dict[str, tuple[pd.Series, dict[str, Any]]] = {
        "pruned": (trials["state"] == "PRUNED", {"c": GREY, "marker": "x", "s": 24}),
        "complete": (trials["state"] == "COMPLETE", {"c": BLUE, "alpha": 0.75, "lw": 0, "s": 40}),
        "best": (trials["number"] == best, {"c": ORANGE, "marker": "*", "s": 220, "edgecolors": "white"}),
    }
    return {
        name: ax.scatter(x[rows], trials["value"][rows], zorder=3, **look)
        for name, (rows, look) in kinds.items()
        if rows.any()
    }


@chart
def _history(trials: pd.DataFrame, study: Study) -> Figure:
    figure, [ax] = panels(1, 1, 3.2)
    entries = _points(ax, trials["number"], trials, study.best_trial)
    values = trials["value"].where(trials["state"] == "COMPLETE")
    record = (values.cummax() if study.direction == "maximize" else values.cummin()).ffill()
    [entries["best so far"]] = ax.step(trials["number"], record, where="post", color=ORANGE)
    ax.set(xlabel="trial", ylabel=f"validation {short(metric_name(study.metric))}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(figure, entries)
    return figure


@chart
def _sensitivity(trials: pd.DataFrame, study: Study, names: list[str]) -> Figure:
    figure, axes = panels(len(names), 4, 3.1, sharey=True)
    for name, ax in zip(names, axes, strict=True):
        x = trials[_PREFIX + name]
        if not pd.api.types.is_any_real_numeric_dtype(x):
            codes, choices = pd.factorize(x, sort=True)
            x = pd.Series(np.where(codes < 0, np.nan, codes), trials.index)
            labels = [short(choice, 12) for choice in choices]
            ax.set_xticks(range(len(labels)), labels, rotation=30 * (len("".join(labels)) > 20))
            ax.set_xlim(-0.5, max(len(labels), 1) - 0.5)
        elif study.ranges.get(name, {}).get("_type") == "loguniform":
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1,) if x.max() > 100 * x.min() else (1, 3)))
            ax.xaxis.set_minor_locator(NullLocator())
            ax.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4))
        entries = _points(ax, x, trials, study.best_trial)
        ax.set_title(short(name, 22))
    axes[0].set_ylabel(f"validation {short(metric_name(study.metric))}")
    legend(figure, entries)
    return figure


def page(folder: Path) -> str:
    study = read_record(folder / "study.json", Study)
    trials = read_table(folder / "trials.csv", {"number": int, "value": float, "state": str})
    trials = trials.sort_values("number")
    found = [column.removeprefix(_PREFIX) for column in trials if column.startswith(_PREFIX)]
    names = list(dict.fromkeys([*(name for name in study.ranges if name in found), *found]))
    scored = trials[np.isfinite(trials["value"]) & trials["state"].isin(["COMPLETE", "PRUNED"])]
    complete = scored[scored["state"] == "COMPLETE"]
    ranked = trials.sort_values(["state", "value"], ascending=[True, study.direction == "minimize"])
    scores = folder / "best" / "metrics.json"
    return render(
        "study.html",
        study=study,
        names=names,
        states=trials["state"].value_counts().to_dict(),
        trials=ranked.astype(object).where(ranked.notna(), None).to_dict("records"),
        history=_history(scored, study) if len(scored) else None,
        sensitivity=_sensitivity(complete, study, names) if len(complete) and names else None,
        best=read_record(scores, RunScores) if scores.is_file() else None,
        linked=(folder / "best" / "report.html").is_file(),
    )
