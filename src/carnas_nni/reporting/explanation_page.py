"""The page of `explain`, whose sections a run's page shares."""

from pathlib import Path
from typing import Any

from carnas_nni.explaining.findings import LARGEST_PICTURE, Findings
from carnas_nni.explaining.fragments import MOST_EDGES
from carnas_nni.files import write_text
from carnas_nni.reporting.architecture_charts import MOST_LAYERS, weights_by_class, weights_by_graph
from carnas_nni.reporting.drawing import draw
from carnas_nni.reporting.templates import render


def illustrate(findings: Findings) -> dict[str, Any]:
    """What the macros of findings.html show."""
    featuriser, varied = findings.featuriser, findings.choices and findings.graphs
    return dict(findings) | {
        "edge": "bond" if featuriser else "edge",
        "graph": "molecule" if featuriser else "graph",
        "drawings": [(picture, draw(picture, featuriser)) for picture in findings.pictures],
        "typical": [
            (group, [(fragment, draw(fragment.picture, featuriser)) for fragment in group.fragments])
            for group in findings.groups
        ],
        "by_class": weights_by_class(findings) if varied and findings.groups else None,
        "by_graph": weights_by_graph(findings) if varied else None,
        "most_edges": MOST_EDGES,
        "most_layers": MOST_LAYERS,
        "most_nodes": LARGEST_PICTURE,
    }


def write_explanation(page: Path, pictures: Path, findings: Findings, **about: Any) -> None:
    """Write the page, and each graph's drawing as a file in the folder `pictures`."""
    found = illustrate(findings)
    write_text(page, render("explanation.html", found=found, **about))
    for picture, svg in found["drawings"]:
        write_text(pictures / f"row-{picture.row}.svg", svg)
