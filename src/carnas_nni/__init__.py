"""CARNAS: causal-aware graph architecture search, as an NNI one-shot strategy.

The names in `__all__` are the whole public API; every submodule is private. They are imported on first
use, so that `import carnas_nni` does not import torch.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "CARNAS": "nas.strategy",
    "CarnasError": "errors",
    "DARTS": "nas.darts",
    "GraphEvaluator": "nas.evaluator",
    "GraphSpace": "nas.space",
    "Model": "model",
    "Objective": "tuning.objective",
    "compare": "comparison.compare",
    "explain": "_explain",
    "load": "_load",
    "load_dataset": "data.load",
    "predict": "_predict",
    "pyg_explainer": "explaining.adapter",
    "pyg_graphs": "explaining.adapter",
    "report": "reporting",
    "save": "storage",
    "search": "_search",
    "tune": "tuning.study",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
