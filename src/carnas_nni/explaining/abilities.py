"""Which methods can explain themselves, and what their explanations stand for."""

from carnas_nni.config.settings import Settings
from carnas_nni.errors import SettingsError

_WITH_EDGE_SCORES = ("carnas", "ciga-v1", "ciga-v2", "dir", "gsat")
_WITH_ARCHITECTURES = ("carnas", "graces")


def has_edge_scores(settings: Settings) -> bool:
    return settings.method in _WITH_EDGE_SCORES


def can_explain(settings: Settings) -> bool:
    return settings.method in _WITH_EDGE_SCORES + _WITH_ARCHITECTURES


def check_explainable(settings: Settings) -> None:
    if not can_explain(settings):
        raise SettingsError(
            f"A {settings.label} model has neither edge scores nor per-graph architectures to show. Train one "
            f"with the method {', '.join(_WITH_EDGE_SCORES)} (edge scores) or graces (architectures)."
        )


def caveats(settings: Settings) -> list[str]:
    """What a reader must know about this model's explanations."""
    remarks = {
        f"This is an ensemble: scores and weights are means over {settings.ensemble} networks, and an edge is "
        "causal if at least half of them say so.": settings.ensemble > 1,
        "This model is averaged with a forest, which is not explained. Edge scores, architectures and the "
        "predictions beside them come from the network half alone.": settings.fingerprints,
        f"GSAT never cuts a graph: the top {settings.ratio:.0%} of edges are called causal for display "
        "only.": settings.method == "gsat",
        "The edge scorer was left at its random start (freeze_scorer), so its scores mean nothing.": settings.method
        == "carnas"
        and settings.freeze_scorer,
    }
    return [remark for remark, applies in remarks.items() if applies]
