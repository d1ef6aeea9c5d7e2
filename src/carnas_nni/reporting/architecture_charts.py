"""Charts of per-graph architectures."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from carnas_nni.explaining.findings import Findings
from carnas_nni.reporting.charts import INK, chart, colour, legend, panels, short

MOST_LAYERS = 9


@chart
def weights_by_class(findings: Findings) -> Figure:
    """The paper's figure 7: each operator's mean weight, by layer and class."""
    layers, groups = list(findings.choices)[:MOST_LAYERS], findings.groups
    figure, axes = panels(len(layers), 3, 2.9, sharey=True)
    width, bars = 0.8 / len(groups), {}
    for layer, ax in zip(layers, axes, strict=True):
        places = np.arange(len(findings.choices[layer]))
        for k, group in enumerate(groups):
            bars[group.name] = ax.bar(
                places - 0.4 + (k + 0.5) * width,
                group.mean[layer],
                width * 0.9,
                yerr=group.std[layer],
                color=colour(k),
                error_kw={"ecolor": INK, "elinewidth": 0.8},
            )
        ax.set_xticks(
            places, [short(name, 12) for name in findings.choices[layer]], fontsize=9, rotation=30 * (len(layers) > 2)
        )
        ax.set_title(short(layer))
    axes[0].set_ylim(0, min(axes[0].get_ylim()[1], 1.02))
    axes[0].set_ylabel("operator weight")
    legend(figure, bars, f"{short(findings.target, 18)}: ")
    return figure


@chart
def weights_by_graph(findings: Findings) -> Figure:
    """A column of stacked weights per graph, in the order of the first principal component."""
    layers = list(findings.choices)[:MOST_LAYERS]
    figure, axes = panels(len(layers), 3, 2.7, sharey=True)
    joined = np.hstack([findings.sample[layer] for layer in layers])
    centred = joined - joined.mean(0)
    order = np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0])
    operators = list(dict.fromkeys(op for layer in layers for op in findings.choices[layer]))
    areas: dict[str, Artist] = {}
    for layer, ax in zip(layers, axes, strict=True):
        names, weights = findings.choices[layer], np.array(findings.sample[layer])[[*order, order[-1]]]
        shades = [colour(operators.index(name)) for name in names]
        drawn = ax.stackplot(range(len(weights)), weights.T, colors=shades, step="post", lw=0, alpha=0.88)
        areas |= dict(zip(names, drawn, strict=True))
        ax.set(title=short(layer), xlim=(0, len(order)), ylim=(0, 1), xticks=[])
        ax.set_xlabel(f"{len(order)} graphs, in one order for all layers")
        ax.grid(False)
    axes[0].set_ylabel("operator weight")
    legend(figure, areas)
    return figure
