"""The page of a comparison."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from carnas_nni.data.cells import as_text
from carnas_nni.reporting.charts import BLUE, GREY, INK, ORANGE, chart, panels, short
from carnas_nni.reporting.records import Comparison, ComparisonRow, read_record, read_table
from carnas_nni.reporting.templates import metric_name, render

_RESULTS = {"dataset": str, "method": str, "seed": int, "test": float}


def _lines_of(results: pd.DataFrame, row: ComparisonRow) -> pd.DataFrame:
    """The file may guard a name against being run as a formula."""
    dataset, method = ([name, as_text(name)] for name in (row.dataset, row.method))
    return results[results["dataset"].isin(dataset) & results["method"].isin(method)]


@chart
def _seeds(rows: list[ComparisonRow], results: pd.DataFrame, reference: str | None) -> Figure:
    figure, [ax] = panels(1, 1, 0.8 + 0.36 * len(rows))
    for place, row in enumerate(rows):
        scores = _lines_of(results, row)["test"].dropna()
        shade = ORANGE if row.method == reference else BLUE
        offsets = np.linspace(-0.2, 0.2, len(scores) + 2)[1:-1]
        ax.scatter(scores, place + offsets, s=48, color=shade, alpha=0.7, lw=0, zorder=3, gid=f"seeds-{place}")
        if row.mean is not None:
            ax.vlines(row.mean, place - 0.32, place + 0.32, color=INK, lw=2, zorder=4)
            if row.method == reference:
                ax.axvline(row.mean, color=GREY, lw=1, linestyle="--")
    ax.set_yticks(range(len(rows)), [short(row.method) for row in rows], color=INK)
    metric = next((row.metric for row in rows if row.metric), "score")
    better = "lower" if metric in ("rmse", "mae") else "higher"
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"test {short(metric_name(metric))} ({better} is better)")
    return figure


def page(folder: Path) -> str:
    comparison = read_record(folder / "comparison.json", Comparison)
    results = read_table(folder / "results.csv", _RESULTS)
    by_dataset: dict[str, list[ComparisonRow]] = {}
    for row in comparison.rows:
        by_dataset.setdefault(row.dataset, []).append(row)
    charts = {
        name: _seeds(rows, results, comparison.reference)
        for name, rows in by_dataset.items()
        if any(row.mean is not None for row in rows)
    }
    failed = results[results["error"].notna()].to_dict("records") if "error" in results else []
    return render(
        "comparison.html",
        comparison=comparison,
        by_dataset=by_dataset,
        charts=charts,
        failed=failed,
        runs=len(results),
    )
