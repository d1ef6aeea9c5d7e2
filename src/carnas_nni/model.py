"""A trained model: its networks, its forest, and all that is needed to use them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from carnas_nni.baselines.forest import Forest
from carnas_nni.config.settings import Settings
from carnas_nni.data.graphs import Graphs
from carnas_nni.domain import Domain
from carnas_nni.errors import DataError
from carnas_nni.nn.losses import decode
from carnas_nni.nn.mixture import choices_of
from carnas_nni.nn.network import Network
from carnas_nni.schema import Schema


class Inference(NamedTuple):
    """`mean` `[G, outputs]`: probabilities or values. `spread`: its standard deviation over an ensemble."""

    mean: np.ndarray
    spread: np.ndarray | None


class Inspection(NamedTuple):
    """What the networks say about G graphs with E directed edges, averaged over an ensemble.

    Attributes:
        prediction: `[G, outputs]`, from the networks alone.
        edge_score: `[E]`, from 0 to 1, or `None` for a method without edge scores.
        causal: `[E]` bool: in the causal subgraph of at least half the networks.
        architecture: By layer, `[G, candidates]` in the order of `Model.choices`. Empty if it is fixed.
    """

    prediction: np.ndarray
    edge_score: np.ndarray | None
    causal: np.ndarray | None
    architecture: dict[str, np.ndarray]


class Member(NamedTuple):
    """A trained network and, from DARTS or random search, the operator that was chosen for each layer."""

    network: Network
    architecture: Mapping[str, str | int] | None = None


def _joined(by_member: list[list[torch.Tensor]]) -> np.ndarray:
    """Chunks of each member's output, as one mean over members."""
    return np.mean([torch.cat(chunks).double().cpu().numpy() for chunks in by_member], axis=0)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `search` trains and `load` returns. Pass it to `predict`, `explain` and `save`.

    Attributes:
        own_space: The class name of the user's `ModelSpace`, if the networks were built from one.
    """

    schema: Schema
    settings: Settings
    domain: Domain
    members: tuple[Member, ...]
    forest: Forest | None = None
    own_space: str | None = None

    def __post_init__(self) -> None:
        for member in self.members:
            member.network.eval()

    def __repr__(self) -> str:
        return f"Model({self.label}, {self.schema.task.kind}, targets={list(self.schema.task.names)})"

    @property
    def label(self) -> str:
        """The method, naming an ensemble or a combination with the forest as such."""
        return self.settings.label

    @property
    def choices(self) -> dict[str, list[str]]:
        """By layer, the candidates that are mixed per graph. Empty for a fixed architecture."""
        return choices_of(self.members[0].network) if self.members else {}

    def warnings(self, graphs: Graphs, prediction: np.ndarray) -> list[str]:
        """For each graph, why its row of `prediction` is to be doubted, or an empty string."""
        task = self.schema.task
        values = dict(zip(task.names, prediction.T, strict=True)) if task.kind == "regression" else {}
        return self.domain.flags(graphs, values)

    @torch.no_grad()
    def infer(self, graphs: Graphs, smiles: Sequence[str] | None = None) -> Inference:
        """Predict. With a forest, which needs `smiles`, each network is averaged with it half and half."""
        task = self.schema.task
        each = np.empty((len(self.members), len(graphs), task.outputs))
        start = 0
        for chunk in graphs.chunks():
            batch = chunk.batch()
            for k, (network, _) in enumerate(self.members):
                logits = network(batch.to(next(network.parameters()).device))
                each[k, start : start + len(chunk)] = decode(logits, task).cpu().numpy()
            start += len(chunk)
        if self.forest is not None:
            if smiles is None:
                raise DataError(f"A model of the kind {self.label!r} needs SMILES, not graphs.")
            trees = self.forest.predict(smiles)[None]
            each = (each + trees) / 2 if self.members else trees
        return Inference(each.mean(0), each.std(0, ddof=1) if len(each) > 1 else None)

    @torch.no_grad()
    def inspect(self, graphs: Graphs) -> Inspection:
        """Predictions, edge scores and architectures for at least one graph, from one forward pass."""
        if not self.members:
            raise DataError("A forest has neither edge scores nor architectures.")
        outputs = [
            [network.inspect(chunk.batch().to(next(network.parameters()).device)) for chunk in graphs.chunks()]
            for network, _ in self.members
        ]
        prediction = _joined([[decode(out.logits, self.schema.task) for out in run] for run in outputs])
        layers = outputs[0][0].architecture
        architecture = {k: _joined([[out.architecture[k] for out in run] for run in outputs]) for k in layers}
        if outputs[0][0].edge_score is None:
            return Inspection(prediction, None, None, architecture)
        score, votes = (
            _joined([[getattr(out, k) for out in run] for run in outputs]) for k in ("edge_score", "causal")
        )
        return Inspection(prediction, score, votes >= 0.5, architecture)
