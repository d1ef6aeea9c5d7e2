"""The interface that every method's network has."""

from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor, nn
from torch_geometric.data import Data

from carnas_nni.nn.losses import label_loss
from carnas_nni.schema import Schema


class Clock(NamedTuple):
    """Training is in `epoch`, counted from 0, of `epochs`."""

    epoch: int
    epochs: int

    @property
    def percent(self) -> int:
        """The epoch of a training of 100, for schedules that were published in epochs."""
        return 100 * self.epoch // self.epochs


@dataclass(frozen=True)
class Output:
    """What one forward pass tells about a batch.

    Attributes:
        logits: `[G, outputs]`. For regression, standardised values.
        edge_score: `[E]`, from 0 to 1, the same for both directions of an edge. `None` for methods without.
        causal: `[E]` bool, the edges of the causal subgraph. Set exactly when `edge_score` is.
        architecture: By layer, the operators' weights `[G, candidates]`. Empty for a fixed architecture.
    """

    logits: Tensor
    edge_score: Tensor | None = None
    causal: Tensor | None = None
    architecture: dict[str, Tensor] = field(default_factory=dict)


class Network(nn.Module):
    """Calling it on a PyG batch gives logits. Subclasses supply `inspect`, and `losses` if they have more."""

    def __init__(self, schema: Schema) -> None:
        super().__init__()
        self.schema = schema

    def inspect(self, data: Data) -> Output:
        raise NotImplementedError

    def forward(self, data: Data) -> Tensor:
        return self.inspect(data).logits

    def losses(self, data: Data, clock: Clock) -> dict[str, Tensor]:
        """Named scalars for the history. The one named `loss` is minimised."""
        return {"loss": label_loss(self(data), data.y, self.schema.task)}


class Plain(Network):
    """Any module from a batch to logits."""

    def __init__(self, net: nn.Module, schema: Schema) -> None:
        super().__init__(schema)
        self.net = net

    def inspect(self, data: Data) -> Output:
        return Output(self.net(data))
