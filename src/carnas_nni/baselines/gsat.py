"""GSAT: graph stochastic attention (Miao et al., ICML 2022)."""

from torch import Tensor
from torch_geometric.data import Data

from carnas_nni.baselines.selector import Selector
from carnas_nni.nn.losses import bernoulli_divergence, label_loss
from carnas_nni.nn.network import Clock, Output
from carnas_nni.nn.subgraph import Subgraph, top_share
from carnas_nni.nn.topology import Topology


def prior(percent: int, final: float) -> float:
    """0.9 at first, then 0.1 less after each tenth of the training, down to `final`."""
    return max(0.9 - 0.1 * (percent // 10), final)


class GSAT(Selector):
    """Scales every message by its edge's attention and never cuts. `causal` marks the top `ratio`, for display."""

    def inspect(self, data: Data) -> Output:
        topology = Topology(data, self.schema)
        _, logits = self.edge_logits(topology)
        noise = topology.logistic_noise() if self.training else 0
        attention = (logits + noise).sigmoid()
        pooled = self.classifier.encode(Subgraph(topology, gate=attention))
        return Output(self.classifier.head(pooled), attention, top_share(topology, logits, self.settings.ratio))

    def losses(self, data: Data, clock: Clock) -> dict[str, Tensor]:
        output = self.inspect(data)
        assert output.edge_score is not None
        pred = label_loss(output.logits, data.y, self.schema.task)
        information = bernoulli_divergence(output.edge_score, prior(clock.percent, self.settings.gsat_ratio))
        return {"pred": pred, "information": information, "loss": pred + information}
