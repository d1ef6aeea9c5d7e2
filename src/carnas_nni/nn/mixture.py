"""A layer that mixes its candidates with each graph's own weights (eq. 11)."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from carnas_nni.errors import TrainingError
from carnas_nni.nn.operators import Messages, Operator
from carnas_nni.nn.terms import weighted_sum


class Assignment(NamedTuple):
    """`weights` `[G, candidates]` for the graphs of a batch, and `batch` `[N]`, the graph of each node."""

    weights: Tensor
    batch: Tensor


def _mix_operators(operators: Sequence[Operator], assigned: Assignment, messages: Messages) -> Tensor:
    weights = assigned.weights.T.index_select(1, assigned.batch)
    total = weighted_sum([operator.terms(messages) for operator in operators], weights)
    return total.addmm_(weights.T, torch.stack([operator.bias for operator in operators]))


def _mix_outputs(outputs: Sequence[Any], assigned: Assignment, label: str) -> Tensor:
    weights, batch = assigned
    shapes = {tuple(output.shape) if isinstance(output, Tensor) else () for output in outputs}
    shape = shapes.pop()
    if shapes or not shape or shape[0] not in (len(batch), len(weights)):
        raise TrainingError(
            f"The candidates of {label!r} must return tensors of one shape, with a row per node "
            f"({len(batch)}) or per graph ({len(weights)})."
        )
    rows = weights.index_select(0, batch) if shape[0] == len(batch) else weights
    return torch.einsum("ru,ur...->r...", rows, torch.stack(list(outputs)))


class PerGraph(nn.Module):
    """Mixin for a module with `label`, `names` and one child per name.

    Attributes:
        assigned: The weights for the batch in hand. Set around each forward pass, `None` in between.
        summary: A running mean of the weights over the training graphs.
    """

    label: str
    names: Any
    summary: Tensor
    assigned: Assignment | None = None

    def start_summary(self) -> None:
        self.register_buffer("summary", torch.full((len(self.names),), 1 / len(self.names)))

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        if self.assigned is None:
            raise TrainingError(f"{self.label!r} has no weights: call the whole model, once CARNAS has run on it.")
        candidates: list[Any] = [self.get_submodule(str(name)) for name in self.names]
        if all(isinstance(candidate, Operator) for candidate in candidates):
            return _mix_operators(candidates, self.assigned, *args, **kwargs)
        return _mix_outputs([candidate(*args, **kwargs) for candidate in candidates], self.assigned, self.label)


class Mixture(PerGraph):
    """The per-graph layer without NNI, with the same weights under the same keys."""

    def __init__(self, candidates: Mapping[str, nn.Module], label: str) -> None:
        super().__init__()
        self.label, self.names = label, list(candidates)
        for name, candidate in candidates.items():
            self.add_module(name, candidate)
        self.start_summary()


def per_graph_layers(net: nn.Module) -> list[PerGraph]:
    return [module for module in net.modules() if isinstance(module, PerGraph)]


def choices_of(net: nn.Module) -> dict[str, list[str]]:
    """The candidates' names by label. Layers that share a label share their weights, as in NNI."""
    return {str(layer.label): [str(name) for name in layer.names] for layer in per_graph_layers(net)}
