"""CARNAS's customizer: equations 4 to 10, 12, 13 and 15 to 17."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from carnas_nni.config.settings import Settings
from carnas_nni.nn import losses
from carnas_nni.nn.customizer import Customization, Customizer, Prototypes
from carnas_nni.nn.encoder import ChunkedGIN
from carnas_nni.nn.head import output_layer
from carnas_nni.nn.network import Clock
from carnas_nni.nn.scorer import EdgeMLP
from carnas_nni.nn.subgraph import Subgraph, soft_part, split, top_share
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema


class Scorer(nn.Module):
    """Edge logits `[E]` from a disentangled GNN (4) and an MLP on the two ends (5)."""

    def __init__(self, schema: Schema, settings: Settings) -> None:
        super().__init__()
        width = settings.scorer_width
        self.gnn = ChunkedGIN(schema, settings, settings.scorer_depth, width, settings.chunks)
        self.mlp = EdgeMLP(width, width, bonds=schema.featuriser is not None)

    def forward(self, whole: Subgraph) -> Tensor:
        return self.mlp(self.gnn([whole])[0], whole.topology)


class CausalCustomizer(Customizer):
    """Chooses each graph's architecture from its causal subgraph."""

    def __init__(self, schema: Schema, settings: Settings, choices: Mapping[str, Sequence[str]]) -> None:
        super().__init__(schema, settings.mean_architecture)
        self.settings = settings
        self.scorer = Scorer(schema, settings).requires_grad_(not settings.freeze_scorer)
        self.encoder = ChunkedGIN(schema, settings, settings.encoder_depth, settings.encoder_width, 1)
        width = settings.encoder_width * len(settings.readout)
        self.classifier = output_layer(width, schema.task)
        self.prototypes = Prototypes(choices, width, settings.temperature)

    def forward(self, topology: Topology) -> Customization:
        settings, whole = self.settings, Subgraph(topology)
        logits = self.scorer(whole)
        if self.training and settings.gate_noise:
            logits = logits + settings.gate_noise * topology.logistic_noise()
        score, causal = logits.sigmoid(), top_share(topology, logits, settings.t)
        if settings.gates != "soft":
            parts = split(topology, score, causal, settings.gates == "weighted")
        else:
            parts = soft_part(topology, score, isolated=1), soft_part(topology, 1 - score, isolated=0)
        seen = parts if self.training else parts[:1]
        h_c, *h_s = (part.pool(z, settings.readout) for part, z in zip(seen, self.encoder(seen), strict=True))
        spurious = h_s[0] if h_s else None
        return Customization(whole, h_c, self.prototypes(h_c), spurious, score, causal)

    def _architecture_loss(self, h_c: Tensor, h_s: Tensor) -> Tensor:
        if len(h_s) > self.settings.interventions:
            h_s = h_s[torch.randperm(len(h_s), device=h_s.device)[: self.settings.interventions]]
        layers = zip(self.prototypes.logits(h_c), self.prototypes.logits(h_s), strict=True)
        return torch.stack([losses.architecture_variance(c, s, self.settings.mu) for c, s in layers]).sum()

    def losses(self, found: Customization, y: Tensor, pred: Tensor, clock: Clock) -> dict[str, Tensor]:
        assert found.spurious is not None and found.edge_score is not None
        settings, task = self.settings, self.schema.task
        terms = {
            "cpred": losses.label_loss(self.classifier(found.embedding), y, task),
            "arch": self._architecture_loss(found.embedding, found.spurious),
            "op": self.prototypes.loss(),
        }
        rest = settings.cpred * terms["cpred"] + settings.theta1 * terms["arch"] + settings.theta2 * terms["op"]
        if settings.contrast:
            terms["contrast"] = losses.contrastive_loss(found.embedding, y, task)
            rest = rest + settings.contrast * terms["contrast"]
        if settings.bottleneck:
            terms["bottleneck"] = losses.bernoulli_divergence(found.edge_score, settings.t)
            rest = rest + settings.bottleneck * terms["bottleneck"]
        sigma = losses.sigma(*clock, settings.sigma_start, settings.sigma_end)
        total = sigma * pred + (1 - sigma) * rest
        return {"pred": pred, **terms, "sigma": pred.new_full((), sigma), "loss": total}
