"""CIGA v1 and v2 (Chen et al., NeurIPS 2022)."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from carnas_nni.baselines.selector import Selector
from carnas_nni.config.settings import Settings
from carnas_nni.nn.losses import contrastive_loss, graph_losses, label_loss
from carnas_nni.nn.network import Clock
from carnas_nni.schema import Schema


def hinge_loss(spurious: Tensor, causal: Tensor) -> Tensor:
    """From per-graph losses `[G]`: the mean loss of the other subgraph, where it is above the causal one's."""
    worse = spurious > causal
    return (spurious * worse).sum() / (worse.sum() + 1e-6)


class CIGA(Selector):
    """`L = L_pred + alpha L_contrast`, and in v2 `+ beta L_hinge`."""

    def __init__(self, schema: Schema, settings: Settings) -> None:
        super().__init__(schema, settings, reads_states=settings.ciga_input == "feat")
        v2 = settings.method == "ciga-v2"
        self.spurious_head = nn.Linear(self.classifier.pooled_width, schema.task.outputs) if v2 else None

    def losses(self, data: Data, clock: Clock) -> dict[str, Tensor]:
        settings, task, found = self.settings, self.schema.task, self.select(data)
        pooled = self.encode_kept(found)
        logits = self.classifier.head(pooled)
        z = found.kept.pool(found.states, ["sum"]) if self.reads_states else pooled
        terms = {"pred": label_loss(logits, data.y, task), "contrast": contrastive_loss(z, data.y, task)}
        total = terms["pred"] + settings.ciga_alpha * terms["contrast"]
        if self.spurious_head is not None:
            with torch.set_grad_enabled(not settings.ciga_detach):
                rest = self.encode_rest(found)
            spurious = graph_losses(self.spurious_head(rest), data.y, task)
            terms["hinge"] = hinge_loss(spurious, graph_losses(logits, data.y, task))
            total = total + settings.ciga_beta * terms["hinge"]
        return terms | {"loss": total}
