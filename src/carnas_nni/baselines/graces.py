"""GRACES (Qin et al., ICML 2022): per-graph architectures from an embedding of the whole graph."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from carnas_nni.config.settings import Settings
from carnas_nni.nn.customizer import Customization, Customizer, Prototypes
from carnas_nni.nn.encoder import ChunkedGIN
from carnas_nni.nn.head import output_layer
from carnas_nni.nn.losses import label_loss, sigma
from carnas_nni.nn.network import Clock
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

_MAIN_WEIGHT = (0.07, 0.59)


def degree_loss(predicted: Tensor, whole: Subgraph) -> Tensor:
    """The L1 error of `predicted` `[G, 3]` against each graph's shares of nodes with in-degree 1, 2 and 3."""
    degree = whole.degrees[:, :1]
    shares = whole.pool((degree == torch.arange(1, 4, device=degree.device)).to(predicted.dtype), ["mean"])
    return (predicted - shares).abs().mean()


class GracesCustomizer(Customizer):
    """`L = sigma L_pred + (1 - sigma)(L_encoder + theta1 L_degree + theta2 L_op)`."""

    def __init__(self, schema: Schema, settings: Settings, choices: Mapping[str, Sequence[str]]) -> None:
        super().__init__(schema, settings.mean_architecture)
        self.settings = settings
        self.encoder = ChunkedGIN(schema, settings, settings.scorer_depth, settings.scorer_width, settings.chunks)
        width = settings.scorer_width * len(settings.readout)
        self.classifier, self.degrees = output_layer(width, schema.task), nn.Linear(width, 3)
        self.prototypes = Prototypes(choices, width, settings.temperature)

    def forward(self, topology: Topology) -> Customization:
        whole = Subgraph(topology)
        embedding = whole.pool(self.encoder([whole])[0], self.settings.readout)
        return Customization(whole, embedding, self.prototypes(embedding))

    def losses(self, found: Customization, y: Tensor, pred: Tensor, clock: Clock) -> dict[str, Tensor]:
        encoder = label_loss(self.classifier(found.embedding), y, self.schema.task)
        degree, op = degree_loss(self.degrees(found.embedding), found.whole), self.prototypes.loss()
        main = sigma(*clock, *_MAIN_WEIGHT)
        total = main * pred + (1 - main) * (encoder + self.settings.theta1 * degree + self.settings.theta2 * op)
        terms = {"pred": pred, "encoder": encoder, "degree": degree, "op": op}
        return terms | {"sigma": pred.new_full((), main), "loss": total}
