"""Our models under `torch_geometric.explain`: its algorithms and its metrics."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.explain import Explainer, ExplainerAlgorithm, Explanation
from torch_geometric.nn import MessagePassing

from carnas_nni.data.inputs import read_input
from carnas_nni.errors import DataError, SettingsError
from carnas_nni.explaining.abilities import has_edge_scores
from carnas_nni.explaining.classes import Target
from carnas_nni.model import Model
from carnas_nni.nn.losses import decode
from carnas_nni.nn.network import Output

_MODES = {
    "binary": "binary_classification",
    "multiclass": "multiclass_classification",
    "regression": "regression",
}


class _MaskReceiver(MessagePassing):
    """PyG gives its edge mask only to `MessagePassing` layers. Sending a 1 along each edge reads it out."""

    def forward(self, edge_index: Tensor, nodes: int) -> Tensor:
        ones = torch.ones(edge_index.shape[1], 1, device=edge_index.device)
        return self.propagate(edge_index, ones=ones, size=(nodes, nodes)).squeeze(1)

    def message(self, ones: Tensor) -> Tensor:
        return ones

    def aggregate(self, inputs: Tensor) -> Tensor:
        return inputs


class PygModel(nn.Module):
    """A frozen copy of a model's networks, with the signature that PyG's explainers call."""

    def __init__(self, model: Model, target: Target) -> None:
        super().__init__()
        self.target, self.receiver = target, _MaskReceiver()
        self.networks: Any = nn.ModuleList(copy.deepcopy(member.network) for member in model.members)
        self.requires_grad_(False).eval()

    def outputs(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> list[Output]:
        """Each network's output, under the edge mask that PyG has set, if any."""
        if edge_attr is None and self.networks[0].schema.edges.columns:
            raise DataError("This model reads edge features: pass edge_attr=graph.edge_attr.")
        mask = self.receiver(edge_index, len(x)) if self.receiver.explain else None
        data = Data(x, edge_index, edge_attr, batch=batch, edge_mask=mask)
        return [network.inspect(data) for network in self.networks]

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        """Logits of the mean probability, `[G]` or `[G, classes]`; or values `[G]` in the user's units."""
        task, column = self.target.task, self.target.column
        logits = torch.stack([output.logits for output in self.outputs(x, edge_index, edge_attr, batch)])
        if task.kind == "regression":
            return decode(logits, task).mean(0)[:, column].float()
        if task.kind == "multiclass":
            return logits.log_softmax(2).logsumexp(0)
        return (F.logsigmoid(logits).logsumexp(0) - F.logsigmoid(-logits).logsumexp(0))[:, column]


class OwnScores(ExplainerAlgorithm):
    """The model's own edge scores as `edge_mask`, or with `hard` its causal subgraph as 0 and 1."""

    def __init__(self, hard: bool) -> None:
        super().__init__()
        self.hard = hard

    @torch.no_grad()
    def forward(
        self, model: PygModel, x: Tensor, edge_index: Tensor, *, target: Tensor, index: Any = None, **rest: Any
    ) -> Explanation:
        outputs: list[Any] = model.outputs(x, edge_index, **rest)
        each = [output.causal.float() if self.hard else output.edge_score for output in outputs]
        mean = torch.stack(each).mean(0)
        return Explanation(edge_mask=(mean >= 0.5).float() if self.hard else mean)

    def supports(self) -> bool:
        return self.explainer_config.node_mask_type is None


def pyg_explainer(
    model: Model,
    algorithm: ExplainerAlgorithm | None = None,
    *,
    target: str | None = None,
    hard: bool = False,
    **options: Any,
) -> Explainer:
    """A `torch_geometric.explain.Explainer` for the networks of `model`. A forest beside them is left out.

    Call it as `explainer(graph.x, graph.edge_index, edge_attr=graph.edge_attr)`, with `batch=` for a batch.

    Args:
        algorithm: One of PyG's that masks edges, such as `GNNExplainer()`. Default: the model's own scores.
        target: Which of several targets is explained. Default: the first.
        hard: The model's own mask is 1 on the causal subgraph and 0 elsewhere, in place of the scores.
        options: Further arguments of `Explainer`, such as `explanation_type` and `threshold_config`.

    Raises:
        SettingsError: The model has no network, or has no edge scores and `algorithm` is not given.
    """
    if not model.members:
        raise SettingsError("A forest has no network that PyG could explain.")
    if algorithm is None and not has_edge_scores(model.settings):
        raise SettingsError(f"A {model.label} model has no edge scores. Pass an algorithm: GNNExplainer().")
    if options.get("node_mask_type") and (algorithm is None or not model.schema.nodes.floats):
        raise SettingsError("node_mask_type needs float node features and one of PyG's algorithms.")
    task = model.schema.task
    defaults = {
        "explanation_type": "model",
        "edge_mask_type": "object",
        "model_config": {"mode": _MODES[task.kind], "task_level": "graph", "return_type": "raw"},
    }
    wrapped = PygModel(model, Target.named(task, target))
    return Explainer(wrapped, OwnScores(hard) if algorithm is None else algorithm, **(defaults | options))


def pyg_graphs(model: Model, data: Any, **options: Any) -> list[Data]:
    """The rows of any input to `explain` as `model` reads them, with `edge_truth` where edges are marked.

    Raises:
        DataError: A row cannot be read.
    """
    found = []
    for chunk in read_input(data, model.schema, model.settings, **options):
        for row, reason in sorted(chunk.errors.items()):
            raise DataError(f"Row {row}: {reason}. Correct or remove it.")
        for index in torch.arange(len(chunk.graphs)).unsqueeze(1):
            one = chunk.graphs.subset(index)
            found.append(Data(one.x, one.edge_index, one.edge_attr, one.y, edge_truth=one.edge_truth))
    return found
