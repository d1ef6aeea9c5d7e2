"""The small GNNs of the customizer: the scorer's (eq. 4) and the subgraph encoder (eq. 7)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from carnas_nni.config.settings import SpaceSettings
from carnas_nni.nn.features import Embed, Rows
from carnas_nni.nn.inputs import NodeInput
from carnas_nni.nn.norm import make_norm
from carnas_nni.nn.operators import Messages
from carnas_nni.nn.sparse import product
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.schema import Schema


class ChunkedMLP(nn.Module):
    """Two layers, applied to each of `chunks` slices of the state with that slice's own weights."""

    def __init__(self, width: int, chunks: int) -> None:
        super().__init__()
        size = width // chunks
        self.weight = nn.Parameter(torch.empty(2, chunks, size, size).uniform_(-1, 1) * (3 / size) ** 0.5)
        self.bias = nn.Parameter(torch.empty(2, chunks, 1, size).uniform_(-1, 1) / size**0.5)

    def forward(self, x: Tensor) -> Tensor:
        # One block-diagonal product needs no copies. It beats a product per slice at width 32, though not at 128.
        chunks = self.weight.shape[1]
        blocks = torch.eye(chunks, device=x.device).view(chunks, 1, chunks, 1)
        first, second = (self.weight.unsqueeze(3) * blocks).view(2, x.shape[1], -1)
        first_bias, second_bias = self.bias.flatten(1)
        return torch.addmm(second_bias, torch.addmm(first_bias, x, first).relu_(), second)


class ChunkedGIN(nn.Module):
    """GIN layers whose state is `chunks` slices, each updated by its own weights. Inputs and norms follow `space`."""

    def __init__(self, schema: Schema, space: SpaceSettings, depth: int, width: int, chunks: int) -> None:
        super().__init__()
        self.nodes = NodeInput(schema.nodes, width, space.degrees)
        self.edges = Embed(schema.edges, width) if schema.edges.columns else None
        self.layers = nn.ModuleList(
            nn.Sequential(ChunkedMLP(width, chunks), make_norm(space.norm, width), nn.ReLU(inplace=True))
            for _ in range(depth)
        )

    def forward(self, parts: Sequence[Subgraph]) -> list[Tensor]:
        """Node states `[N, width]` for each part of one batch.

        The parts pass through each layer together, so that a batch norm keeps one set of statistics.
        """
        graph = parts[0].topology
        edges = None if self.edges is None else self.edges(graph.edges)
        states = self.nodes.states_of_parts(parts)
        for layer in self.layers:
            inputs = [Messages(part, nodes, edges) for part, nodes in zip(parts, states, strict=True)]
            sums = [product(*m.flow(m.subgraph.gate, m.subgraph.ones), m.table) for m in inputs]
            outputs = [layer(sums[0])] if len(sums) == 1 else layer(torch.cat(sums)).chunk(len(sums))
            states = [Rows(x) for x in outputs]
        return [nodes.table for nodes in states]
