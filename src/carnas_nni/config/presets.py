"""Defaults by preset, kind of data and named data set."""

import re
from typing import Any

Values = dict[str, Any]

# The paper's (t, mu, theta1, theta2). Other molecules take BACE's, and other graphs SPMotif's.
_PAPER_FOUR = {
    "spmotif": (0.85, 0.26, 0.36, 0.010),
    "ogbg-molhiv": (0.46, 0.68, 0.94, 0.007),
    "ogbg-molsider": (0.40, 0.60, 0.85, 0.005),
    "ogbg-molbace": (0.49, 0.54, 0.80, 0.003),
}

_MOLECULES: dict[str, Values] = {
    "default": {"space": "molecules", "epochs": 24, "lr": 2e-3, "gates": "weighted", "bottleneck": 0.1},
    "paper": {"space": "paper-molecules", "epochs": 100, "batch_size": 128, "scorer_width": 128, "encoder_width": 16},
}
_GRAPHS: dict[str, Values] = {
    "default": {
        "space": "graphs",
        "epochs": 20,
        "lr": 1e-2,
        "ratio": 0.25,
        "t": 0.25,
        "gates": "soft",
        "bottleneck": 0.1,
        "gate_noise": 1.0,
        "scorer_depth": 3,
        "encoder_depth": 3,
    },
    "paper": {"space": "paper-graphs", "epochs": 100, "batch_size": 128, "lr": 3e-3, "ratio": 0.25},
}

# The preset `ciga`: what CIGA's authors ran.
_CIGA: Values = {
    "depth": 3,
    "width": 32,
    "readout": "mean",
    "readout_layers": "last",
    "virtual_node": False,
    "norm": "batch",
    "residual": False,
    "operator": "gcn",
    "ciga_input": "feat",
    "ciga_detach": True,
    "batch_size": 32,
    "lr": 1e-3,
    "schedule": "constant",
    "epochs": 400,
    "min_epochs": 20,
    "patience": 5,
    "select": "best",
}
# (ratio, v1's alpha, v2's alpha, v2's beta, other changes)
_CIGA_SETS: dict[str, tuple[float, float, float, float, Values]] = {
    "spmotif-struc-0.33": (0.25, 8, 8, 1, {}),
    "spmotif-struc-0.6": (0.25, 0.5, 4, 2, {}),
    "spmotif-struc-0.9": (0.25, 4, 4, 2, {}),
    "spmotif-mixed-0.33": (0.25, 16, 32, 1, {}),
    "spmotif-mixed-0.6": (0.25, 8, 8, 1, {}),
    "spmotif-mixed-0.9": (0.25, 1, 4, 2, {}),
    "NCI1": (0.6, 0.5, 1, 1, {"dropout": 0.3}),
    "NCI109": (0.7, 2, 2, 1, {"dropout": 0.3}),
    "PROTEINS": (
        0.3,
        0.5,
        0.5,
        1,
        {"dropout": 0.3, "operator": "gin", "ciga_input": "raw", "readout": "max"},
    ),
    "DD": (0.3, 2, 2, 1, {"dropout": 0.3, "ciga_input": "raw"}),
}


def paper_setting(name: str, molecules: bool) -> dict[str, float]:
    """The paper's t, mu, theta1 and theta2 for the data set `name`."""
    fallback = _PAPER_FOUR["ogbg-molbace" if molecules else "spmotif"]
    four = _PAPER_FOUR.get(re.sub(r"^spmotif-.*", "spmotif", name), fallback)
    return dict(zip(("t", "mu", "theta1", "theta2"), four, strict=True))


def preset_values(preset: str, method: str, name: str, molecules: bool) -> Values:
    """What `preset` sets for the data set `name`. The weights that CIGA's authors chose hold in every preset."""
    family = _MOLECULES if molecules else _GRAPHS
    weights: Values = {}
    changes: Values = {}
    if name in _CIGA_SETS:
        ratio, alpha_v1, alpha_v2, beta, changes = _CIGA_SETS[name]
        weights = {"ratio": ratio, "ciga_alpha": alpha_v1 if method == "ciga-v1" else alpha_v2, "ciga_beta": beta}
    own = family["paper"] | _CIGA | changes if preset == "ciga" else family[preset]
    return paper_setting(name, molecules) | own | weights
