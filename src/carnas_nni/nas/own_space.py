"""Networks on a `ModelSpace` that the user wrote."""

import copy
from collections.abc import Mapping
from typing import Any

from nni.nas.nn.pytorch import ModelSpace
from nni.nas.space import model_context

from carnas_nni.config.settings import Settings
from carnas_nni.errors import SettingsError
from carnas_nni.nas.strategy import CARNAS
from carnas_nni.nn.carnas import CausalCustomizer
from carnas_nni.nn.customizer import Customized
from carnas_nni.nn.mixture import choices_of
from carnas_nni.nn.network import Network, Plain
from carnas_nni.schema import Schema


def rebuild(space: Any) -> Any:
    """A new instance, with new weights, from the arguments that `space` was built with."""
    if not isinstance(space, ModelSpace):
        raise SettingsError(f"space must be a file or an instance of NNI's ModelSpace, got {space!r}.")
    return type(space)(*copy.deepcopy(space.trace_args), **copy.deepcopy(space.trace_kwargs))


def own_network(space: Any, schema: Schema, settings: Settings, architecture: Mapping[str, Any] | None) -> Network:
    """An untrained network on `space`: per graph, or else fixed to `architecture`."""
    if architecture is not None:
        with model_context(dict(architecture)):
            return Plain(rebuild(space), schema)
    net = CARNAS().mutate_model(rebuild(space))
    return Customized(net, CausalCustomizer(schema, settings, choices_of(net)))
