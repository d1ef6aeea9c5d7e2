"""Giving each graph its own operator weights, and running a network with them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from carnas_nni.nn.losses import label_loss, prototype_loss
from carnas_nni.nn.mixture import Assignment, per_graph_layers
from carnas_nni.nn.network import Clock, Network, Output
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema


@dataclass(frozen=True)
class Customization:
    """A customizer's verdict on a batch.

    Attributes:
        whole: The batch, with what has been worked out about it, for the per-graph network to reuse.
        embedding: `[G, width]`, what the architectures come from: H_c.
        architecture: By label, operator weights `[G, candidates]`.
        spurious: `[G, width]`, H_s. Only in training.
    """

    whole: Subgraph
    embedding: Tensor
    architecture: dict[str, Tensor] = field(default_factory=dict)
    spurious: Tensor | None = None
    edge_score: Tensor | None = None
    causal: Tensor | None = None


class Prototypes(nn.Module):
    """One learned vector per layer and operator (eq. 12)."""

    def __init__(self, choices: Mapping[str, Sequence[str]], width: int, temperature: float) -> None:
        super().__init__()
        self.labels, self.temperature = list(choices), temperature
        self.vectors = nn.ParameterList(torch.randn(len(names), width) / width**0.5 for names in choices.values())

    def logits(self, embedding: Tensor) -> list[Tensor]:
        return [embedding @ vectors.T / self.temperature for vectors in self.vectors]

    def forward(self, embedding: Tensor) -> dict[str, Tensor]:
        return {label: z.softmax(1) for label, z in zip(self.labels, self.logits(embedding), strict=True)}

    def loss(self) -> Tensor:
        """L_op (eq. 13)."""
        return torch.stack([prototype_loss(vectors) for vectors in self.vectors]).sum()


class Customizer(nn.Module):
    """Maps a `Topology` to a `Customization`. Subclasses supply `forward` and `losses`."""

    def __init__(self, schema: Schema, mean_architecture: bool = False) -> None:
        super().__init__()
        self.schema, self.mean_architecture = schema, mean_architecture

    def losses(self, found: Customization, y: Tensor, pred: Tensor, clock: Clock) -> dict[str, Tensor]:
        """Named terms and their total, `loss`, given the per-graph network's own loss `pred`."""
        raise NotImplementedError

    def assign(self, net: nn.Module, data: Data) -> tuple[Data, Customization]:
        """Hand the per-graph layers of `net` their weights, and return the batch to call it on."""
        topology = Topology(data, self.schema)
        found: Customization = self(topology)
        for layer in per_graph_layers(net):
            weights = found.architecture[str(layer.label)]
            if self.training:
                layer.summary.lerp_(weights.detach().mean(0), 0.05)
            if self.mean_architecture:
                weights = (weights.mean(0) if self.training else layer.summary).expand_as(weights)
                found.architecture[str(layer.label)] = weights
            layer.assigned = Assignment(weights, topology.batch)
        data = copy.copy(data)
        data.customized = found.whole
        return data, found


def release(net: nn.Module) -> None:
    """Take the weights back: a module that holds part of an autograd graph cannot be copied."""
    for layer in per_graph_layers(net):
        layer.assigned = None


class Customized(Network):
    """A network with per-graph layers, and the customizer that weights them."""

    def __init__(self, net: nn.Module, customizer: Customizer) -> None:
        super().__init__(customizer.schema)
        self.net, self.customizer = net, customizer

    def _run(self, data: Data) -> tuple[Tensor, Customization]:
        try:
            data, found = self.customizer.assign(self.net, data)
            return self.net(data), found
        finally:
            release(self.net)

    def inspect(self, data: Data) -> Output:
        logits, found = self._run(data)
        return Output(logits, found.edge_score, found.causal, found.architecture)

    def losses(self, data: Data, clock: Clock) -> dict[str, Tensor]:
        logits, found = self._run(data)
        return self.customizer.losses(found, data.y, label_loss(logits, data.y, self.schema.task), clock)
