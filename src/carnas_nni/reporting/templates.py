"""Filling the templates. Text is escaped, and every picture is an `<img>`, in which no script can run."""

import base64
import math
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_METRICS = {
    "roc_auc": "ROC-AUC",
    "average_precision": "average precision",
    "mcc": "MCC",
    "rmse": "RMSE",
    "mae": "MAE",
    "pooled_roc_auc": "ROC-AUC pooled over tasks",
}


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric)


def number(value: float | None, sign: str = "") -> str:
    """Three decimals, unless the value is very small or large."""
    if value is None or math.isnan(value):
        return "undefined"
    return format(value, sign + (".3f" if value == 0 or 1e-3 <= abs(value) < 1e5 else ".2g"))


def _setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_setting, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("carnas_nni.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "metric": metric_name,
        "setting": _setting,
        "duration": _duration,
        "percent": "{:.0%}".format,
        "thousands": "{:,}".format,
        "source": lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
    }
    return environment.get_template(template).render(version=version("carnas-nni"), **values)
