"""The built-in model space."""

from typing import Any

from nni.nas.nn.pytorch import LayerChoice, ModelSpace
from torch import Tensor
from torch_geometric.data import Data

from carnas_nni.config.settings import SpaceSettings
from carnas_nni.config.sources import check, gather, resolve
from carnas_nni.data.load import load_dataset
from carnas_nni.nn.backbone import Backbone, candidates


class GraphSpace(ModelSpace):
    """A GNN with one `LayerChoice` per layer, labelled `layer0`, `layer1`, ...

    Args:
        data: Anything that `load_dataset` takes, or its result.
        space: A space file: a path, or a name in search_spaces/. Default: the preset's, for this data.
        settings: Single keys of a space file, such as `width=64`.
    """

    def __init__(self, data: Any, space: Any = None, preset: str = "default", **settings: Any) -> None:
        super().__init__()
        own = check(settings, SpaceSettings.model_fields)
        given = gather(preset=preset, **({"space": space} if space else {}), **own)
        dataset = load_dataset(data)
        shape = resolve(given, dataset.name, dataset.schema.featuriser is not None)
        self.backbone = Backbone(dataset.schema, shape, lambda label: LayerChoice(candidates(shape), label=label))

    def forward(self, data: Data) -> Tensor:
        """A PyG batch to logits `[G, outputs]`."""
        return self.backbone(data)
