"""A run's scores, on standard output."""

from typing import Any

import click


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def echo_scores(metrics: dict[str, Any]) -> None:
    """Print the content of a `metrics.json`."""
    metric = metrics["metric"]
    click.echo(f"{metrics['method']} on {metrics['data']}, {metric}:")
    for part, details in metrics["parts"].items():
        remarks = [f"a constant gets {_number(details[metric]['constant'])}"]
        if len(metrics["targets"]) > 1:
            remarks.insert(0, f"mean of {details['coverage']}")
        if "edge_roc_auc" in details:
            remarks.append(f"edge ROC-AUC {_number(details['edge_roc_auc'])}")
        click.echo(f"  {part:<10} {_number(metrics[part])}  ({'; '.join(remarks)})")
