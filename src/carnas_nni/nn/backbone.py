"""The network around the layers, shared by every neural method."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch_geometric.data import Data

from carnas_nni.config.settings import SpaceSettings
from carnas_nni.nn.features import Embed, Rows
from carnas_nni.nn.head import make_head
from carnas_nni.nn.inputs import NodeInput
from carnas_nni.nn.norm import make_norm
from carnas_nni.nn.operators import OPERATORS, Messages
from carnas_nni.nn.sparse import product
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

# Makes a layer from its label.
LayerMaker = Callable[[str], nn.Module]


def layer_labels(space: SpaceSettings) -> list[str]:
    return [f"layer{k}" for k in range(space.depth)]


def candidates(space: SpaceSettings) -> dict[str, nn.Module]:
    """A fresh set of one layer's candidates."""
    return {name: OPERATORS[name](space.width) for name in space.candidates}


def fixed_layers(architecture: str | Mapping[str, str], width: int) -> LayerMaker:
    """One operator for all layers, or one by label."""
    return lambda label: OPERATORS[architecture if isinstance(architecture, str) else architecture[label]](width)


class Trunk(nn.Module):
    """Embeddings, then `depth` times: layer, norm, ReLU, dropout, residual and virtual node.

    Args:
        embed_nodes: False for a trunk that is handed its first node states.
    """

    def __init__(self, schema: Schema, space: SpaceSettings, layer: LayerMaker, embed_nodes: bool = True) -> None:
        super().__init__()
        self.space, width = space, space.width
        self.nodes = NodeInput(schema.nodes, width, space.degrees) if embed_nodes else None
        self.edges = nn.ModuleList(Embed(schema.edges, width) for _ in range(space.depth) if schema.edges.columns)
        self.layers = nn.ModuleList(layer(label) for label in layer_labels(space))
        self.norms = nn.ModuleList(make_norm(space.norm, width) for _ in range(space.depth))
        self.virtual = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(space.depth - 1)
            if space.virtual_node
        )

    def forward(self, subgraph: Subgraph, start: Tensor | None = None) -> list[Tensor]:
        """The node states `[N, width]` before the first layer and after each."""
        graph, space = subgraph.topology, self.space
        if start is None:
            assert self.nodes is not None
            nodes = self.nodes.states(subgraph)
        else:
            nodes = Rows(start)
        x = nodes.table if nodes.index is None else product(graph.kinds, subgraph.ones, nodes.table)
        states = [x]
        for k, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            edges = self.edges[k](graph.edges) if self.edges else None
            update = dropout(norm(layer(Messages(subgraph, nodes, edges))).relu_(), space.dropout, self.training)
            x = x + update if space.residual else update
            states.append(x)
            if k < len(self.virtual):
                summary = self.virtual[k](subgraph.pool(x, ["mean"]))
                x = product(graph.broadcast, subgraph.ones, summary).add_(x)
            nodes = Rows(x)
        return states


class Backbone(nn.Module):
    """A trunk, a readout and a head: from a PyG batch to logits `[G, outputs]`."""

    def __init__(self, schema: Schema, space: SpaceSettings, layer: LayerMaker, embed_nodes: bool = True) -> None:
        super().__init__()
        self.schema, self.space = schema, space
        self.trunk = Trunk(schema, space, layer, embed_nodes)
        self.pooled_layers = space.depth + 1 if space.readout_layers == "all" else 1
        self.pooled_width = space.width * len(space.readout) * self.pooled_layers
        self.head = make_head(self.pooled_width, space, schema.task)

    def encode(self, subgraph: Subgraph, start: Tensor | None = None) -> Tensor:
        """`[G, pooled_width]`."""
        states = self.trunk(subgraph, start)[-self.pooled_layers :]
        return torch.cat([subgraph.pool(x, self.space.readout) for x in states], dim=1)

    def forward(self, data: Data) -> Tensor:
        """A customizer passes on what it has worked out as `data.customized`."""
        return self.head(self.encode(data.get("customized") or Subgraph(Topology(data, self.schema))))
