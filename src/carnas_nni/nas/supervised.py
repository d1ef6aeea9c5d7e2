"""The training and validation steps of every method."""

import math
from typing import Any

import torch
from nni.nas.evaluator.pytorch import LightningModule
from torch import Tensor
from torch_geometric.data import Data

from carnas_nni.config.settings import TrainingSettings
from carnas_nni.errors import TrainingError
from carnas_nni.metrics import score
from carnas_nni.nn.losses import decode, label_loss
from carnas_nni.nn.network import Clock, Network
from carnas_nni.schema import Task


class Supervised(LightningModule):
    """Trains a `Network` on its own losses, and any other module from a batch to logits on the label loss.

    Attributes:
        valid: The latest validation score, which is also logged under that name.
    """

    def __init__(self, task: Task, settings: TrainingSettings) -> None:
        super().__init__()
        self.task, self.settings = task, settings
        self.valid = math.nan
        self._seen: list[tuple[Tensor, Tensor]] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self._adam = torch.optim.AdamW(trained, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)
        return self._adam

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # The rate is a function of the step, so a resumed run has no scheduler to restore.
        if self.settings.schedule == "cosine":
            done = (self.trainer.current_epoch + batch_idx / self.trainer.num_training_batches) / self.settings.epochs
            self._adam.param_groups[0]["lr"] = self.settings.lr * (1 + math.cos(math.pi * done)) / 2

    def _logits(self, batch: Data) -> Tensor:
        logits, wanted = self.model(batch), (batch.num_graphs, self.task.outputs)
        if not isinstance(logits, Tensor) or logits.shape != wanted:
            got = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise TrainingError(f"The model must return [graphs, outputs], here {wanted}, but returned {got}.")
        return logits

    def training_step(self, batch: Data, batch_idx: int) -> dict[str, Tensor]:
        if isinstance(self.model, Network):
            return self.model.losses(batch, Clock(self.trainer.current_epoch, self.settings.epochs))
        return {"loss": label_loss(self._logits(batch), batch.y, self.task)}

    def validation_step(self, batch: Data, batch_idx: int) -> None:
        self._seen.append((batch.y, self._logits(batch)))

    def on_validation_epoch_end(self) -> None:
        y, logits = (torch.cat(parts).cpu() for parts in zip(*self._seen, strict=True))
        self._seen.clear()
        value = (
            score(self.task, y.numpy(), decode(logits, self.task).numpy()).value if logits.isfinite().all() else None
        )
        self.valid = math.nan if value is None else value
        self.log("valid", self.valid)
