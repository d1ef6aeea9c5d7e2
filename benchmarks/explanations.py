"""How good and how fast CARNAS's edge scores are, beside GNNExplainer's and random ones on the same model.

    python benchmarks/explanations.py FOLDER [--graphs 40] [--steps 100] [--set KEY=VALUE ...]

It trains a model per data set into FOLDER, with the default settings, and goes on from there if it is
run again. It prints a Markdown table, whose columns docs/explain.md describes.
"""

import argparse
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.explain import Explainer, Explanation, GNNExplainer, fidelity

import carnas_nni
from carnas_nni.config.data import DataSettings
from carnas_nni.config.sources import data_settings, gather, parse_assignments
from carnas_nni.data.dataset import Dataset

SETS = ("spmotif-0.9", "Mutagenicity")
RANDOM_DRAWS = 5
HEADER = (
    "| Data | Edge scores | ROC-AUC, test set | ROC-AUC, sample | Fidelity+ | Fidelity- | CPU ms a graph |\n"
    "|---|---|---|---|---|---|---|"
)


def has_marks(dataset: Dataset) -> Tensor:
    graphs = dataset.graphs
    owners = torch.repeat_interleave(graphs.edge_counts)[graphs.edge_truth]
    return torch.bincount(owners, minlength=len(graphs)) > 0


def load(name: str, settings: dict[str, Any]) -> Dataset:
    """Of Mutagenicity, as in GSAT's protocol, only the mutagens (class 0) with marked edges, and all others."""
    dataset = carnas_nni.load_dataset(name, data_settings(gather(**settings)))
    if name != "Mutagenicity":
        return dataset
    kept = has_marks(dataset) | (dataset.graphs.y[:, 0] == 1)
    return dataclasses.replace(dataset, parts={part: rows[kept[rows]] for part, rows in dataset.parts.items()})


def undirected(graph: Data, scores: Tensor) -> Tensor:
    """Give both directions of an edge their mean score, as CARNAS does."""
    pair = graph.edge_index.sort(0).values.unique(dim=1, return_inverse=True)[1]
    return (torch.bincount(pair, scores) / torch.bincount(pair))[pair]


def top(scores: Tensor, graph: Data, count: int) -> Tensor:
    """1 for the `count` highest edges. Ties go by node numbers, which keeps an edge's directions together."""
    low, high = graph.edge_index.sort(0).values.numpy()
    mask = torch.zeros_like(scores)
    mask[np.lexsort((high, low, -scores.numpy()))[:count]] = 1
    return mask


def call(explainer: Explainer, graph: Data) -> Explanation:
    return explainer(graph.x, graph.edge_index, **{key: graph[key] for key in ["edge_attr"] if key in graph})


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), 1000 * (time.process_time() - started)


def quality(own: Explainer, graphs: list[Data], scores: list[Tensor]) -> np.ndarray:
    """Mean ROC-AUC and PyG's two fidelities, for as many top edges as each graph's causal subgraph has."""
    each = []
    for graph, score in zip(graphs, scores, strict=True):
        explanation, score = call(own, graph), undirected(graph, score)
        explanation.edge_mask = top(score, graph, int(explanation.edge_mask.sum()))
        each.append([roc_auc_score(graph.edge_truth, score), *fidelity(own, explanation)])
    return np.mean(each, axis=0)


def measure(name: str, folder: Path, count: int, steps: int, settings: dict[str, Any]) -> Iterator[str]:
    dataset = load(name, settings)
    training = {key: value for key, value in settings.items() if key not in DataSettings.model_fields}
    result = carnas_nni.search(dataset, folder / name, resume=True, **training)
    model, test = result.model, dataset.parts["test"]
    torch.manual_seed(0)
    marked = test[has_marks(dataset)[test]]
    sample = dataset.graphs.subset(marked[torch.randperm(len(marked))[:count]])
    graphs = carnas_nni.pyg_graphs(model, dataclasses.replace(dataset, graphs=sample, parts={}))
    own, hard = carnas_nni.pyg_explainer(model), carnas_nni.pyg_explainer(model, hard=True)
    rival = carnas_nni.pyg_explainer(model, GNNExplainer(epochs=steps))

    call(own, graphs[0]), call(rival, graphs[0])  # The first calls also load code.
    alone = sum(timed(lambda k=k: model.inspect(sample.subset(k)))[1] for k in torch.arange(len(graphs))[:, None])
    batched = timed(lambda: model.inspect(sample))[1]
    theirs, slow = timed(lambda: [call(rival, graph).edge_mask for graph in graphs])
    ours = [call(own, graph).edge_mask for graph in graphs]
    random = [torch.rand(graph.num_edges) for graph in graphs * RANDOM_DRAWS]

    whole, n = result.metrics["parts"]["test"]["edge_roc_auc"], len(graphs)
    lines = [
        (model.label, f"{whole:.3f}", quality(hard, graphs, ours), f"{batched / n:.2f} ({alone / n:.1f} singly)"),
        ("GNNExplainer", "", quality(hard, graphs, theirs), f"{slow / n:,.0f}"),
        ("random", "", quality(hard, graphs * RANDOM_DRAWS, random), ""),
    ]
    data = f"{name}, test {result.metric} {result.test:.3f}"
    for label, everywhere, (auc, plus, minus), milliseconds in lines:
        yield f"| {data} | {label} | {everywhere} | {auc:.3f} | {plus:.2f} | {minus:.2f} | {milliseconds} |"
        data = ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--graphs", type=int, default=40, help="size of the sample")
    parser.add_argument("--steps", type=int, default=100, help="GNNExplainer's steps; PyG's default is 100")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings of the models")
    args = parser.parse_args()
    torch.set_num_threads(1)
    print(HEADER)
    for name in args.data:
        for line in measure(name, args.folder, args.graphs, args.steps, parse_assignments(args.set)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
