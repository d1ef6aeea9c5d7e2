"""The per-graph mutator: a mutation hook for `LayerChoice`, and the hooks that feed the layers it makes.

NNI's `Mutator` class edits one discrete sample at a time and does not work with one-shot strategies.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nni.nas.nn.pytorch import LayerChoice
from nni.nas.oneshot.pytorch.supermodule.base import BaseSuperNetModule
from torch import nn
from torch_geometric.data import Data

from carnas_nni.errors import TrainingError
from carnas_nni.nn.customizer import Customization, Customizer, release
from carnas_nni.nn.mixture import PerGraph, per_graph_layers


class PerGraphLayer(LayerChoice, BaseSuperNetModule, PerGraph):
    """A `LayerChoice` that mixes its candidates with each graph's own weights."""

    def __init__(self, candidates: dict[str, nn.Module] | list[nn.Module], label: str) -> None:
        super().__init__(candidates, label=label)
        self.start_summary()

    forward = PerGraph.forward

    @classmethod
    def mutate(cls, module: nn.Module, name: str, memo: dict[str, Any], mutate_kwargs: dict[str, Any]) -> Any:
        choice: Any = module
        return cls(choice.candidates, choice.label) if type(module) is LayerChoice else None

    def resample(self, memo: dict[str, Any]) -> dict[str, Any]:
        return {}

    def export(self, memo: dict[str, Any]) -> dict[str, Any]:
        return {} if self.label in memo else {self.label: self.names[int(self.summary.argmax())]}

    def export_probs(self, memo: dict[str, Any]) -> dict[str, Any]:
        return {} if self.label in memo else {self.label: dict(zip(self.names, self.summary.tolist(), strict=True))}


def _before_forward(space: Any, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    if not per_graph_layers(space):  # an exported instance, with one architecture for all graphs
        return None
    if not args or not isinstance(args[0], Data):
        raise TrainingError(f"CARNAS needs a model that is called on a PyG batch: {type(space).__name__}(batch).")
    data, found = space.carnas_customizer.assign(space, args[0])
    if space.carnas_record is not None:
        space.carnas_record.append(found)
    return (data, *args[1:])


def _after_forward(space: nn.Module, args: Any, output: Any) -> None:
    release(space)


def attach(space: Any, customizer: Customizer) -> None:
    """Make `customizer` part of a mutated space, so that calling the space on a batch runs both."""
    space.carnas_customizer, space.carnas_record = customizer, None
    space.carnas_hooks = (
        space.register_forward_pre_hook(_before_forward),
        space.register_forward_hook(_after_forward, always_call=True),
    )


def detach(space: Any) -> Customizer:
    """Undo `attach`."""
    customizer = space.carnas_customizer
    for hook in space.carnas_hooks:
        hook.remove()
    del space.carnas_customizer, space.carnas_record, space.carnas_hooks
    return customizer


@contextmanager
def recording(space: Any) -> Iterator[list[Customization]]:
    """Collect what the customizer finds in each forward pass of the block."""
    space.carnas_record = []
    try:
        yield space.carnas_record
    finally:
        space.carnas_record = None
