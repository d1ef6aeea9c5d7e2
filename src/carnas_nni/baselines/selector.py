"""What CIGA, DIR and GSAT share: one GNN scores the edges, and a second classifies a weighted subgraph."""

from typing import NamedTuple

from torch import Tensor
from torch_geometric.data import Data

from carnas_nni.config.settings import Settings
from carnas_nni.nn.backbone import Backbone, Trunk, fixed_layers
from carnas_nni.nn.network import Network, Output
from carnas_nni.nn.norm import statistics_untouched
from carnas_nni.nn.scorer import EdgeMLP
from carnas_nni.nn.subgraph import Subgraph, split, top_share
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema


class Selection(NamedTuple):
    """The featuriser's node states `[N, width]`, and the two parts that its edge scores lead to."""

    states: Tensor
    score: Tensor
    causal: Tensor
    kept: Subgraph
    rest: Subgraph


class Selector(Network):
    """Predicts from the top `ratio` of edges. Both GNNs have the shared backbone's shape.

    Args:
        reads_states: The classifier starts from the featuriser's states, not from the raw features.
    """

    def __init__(self, schema: Schema, settings: Settings, reads_states: bool = False) -> None:
        super().__init__(schema)
        self.settings, self.reads_states = settings, reads_states
        layer = fixed_layers(settings.operator, settings.width)
        self.featuriser = Trunk(schema, settings, layer)
        self.edge_mlp = EdgeMLP(settings.width, 4 * settings.width, bonds=schema.featuriser is not None)
        self.classifier = Backbone(schema, settings, layer, embed_nodes=not reads_states)

    def edge_logits(self, topology: Topology) -> tuple[Tensor, Tensor]:
        """The featuriser's node states, and the edge logits `[E]`."""
        states = self.featuriser(Subgraph(topology))[-1]
        return states, self.edge_mlp(states, topology)

    def select(self, data: Data) -> Selection:
        topology = Topology(data, self.schema)
        states, logits = self.edge_logits(topology)
        score, causal = logits.sigmoid(), top_share(topology, logits, self.settings.ratio)
        return Selection(states, score, causal, *split(topology, score, causal))

    def encode_kept(self, found: Selection) -> Tensor:
        return self.classifier.encode(found.kept, found.states if self.reads_states else None)

    def encode_rest(self, found: Selection) -> Tensor:
        with statistics_untouched(self.classifier):
            return self.classifier.encode(found.rest, found.states if self.reads_states else None)

    def inspect(self, data: Data) -> Output:
        found = self.select(data)
        return Output(self.classifier.head(self.encode_kept(found)), found.score, found.causal)
