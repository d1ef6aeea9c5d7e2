"""DIR: discovering invariant rationales (Wu et al., ICLR 2022)."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from carnas_nni.baselines.selector import Selector
from carnas_nni.config.settings import Settings
from carnas_nni.nn.losses import label_loss
from carnas_nni.nn.network import Clock
from carnas_nni.schema import Schema, Task


def intervention_risk(causal: Tensor, spurious: Tensor, y: Tensor, task: Task) -> Tensor:
    """Mean plus variance, over graphs j, of the batch's loss with the logits `causal * sigmoid(spurious_j)`."""
    risks = label_loss(causal * spurious.detach().sigmoid().unsqueeze(1), y, task)
    return risks.mean() + risks.var(correction=0)


class DIR(Selector):
    """`L = L_pred + L_spurious + 0.01 p^1.6 L_risk`, p percent into training. L_spurious trains only its own head."""

    def __init__(self, schema: Schema, settings: Settings) -> None:
        super().__init__(schema, settings)
        self.spurious_head = nn.Linear(self.classifier.pooled_width, schema.task.outputs)

    def losses(self, data: Data, clock: Clock) -> dict[str, Tensor]:
        task, found = self.schema.task, self.select(data)
        logits = self.classifier.head(self.encode_kept(found))
        with torch.no_grad():
            rest = self.encode_rest(found)
        shortcut = self.spurious_head(rest)
        pred, spurious = label_loss(logits, data.y, task), label_loss(shortcut, data.y, task)
        risk = intervention_risk(logits, shortcut, data.y, task)
        total = pred + spurious + 0.01 * clock.percent**1.6 * risk
        return {"pred": pred, "spurious": spurious, "risk": risk, "loss": total}
