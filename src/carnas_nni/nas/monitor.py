"""All that happens between epochs: the history, the choice of weights, stopping and checkpoints."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from carnas_nni.errors import TrainingError
from carnas_nni.nas.checkpoint import restore_checkpoint, write_checkpoint
from carnas_nni.nas.supervised import Supervised

Record = dict[str, Any]


class Monitor(Callback):
    """Keeps `history`: per epoch, `epoch` (from 1), `valid`, each loss and two CPU times.

    `cpu_seconds` is the epoch's training alone; `cpu_elapsed` is all time so far, validation and checkpoints too.

    Attributes:
        checkpoint: If set, a file that is written after each epoch and, if it exists, resumed from.
        on_epoch: If set, called with each new record. It may raise to stop the training.
    """

    def __init__(self, steps: Supervised) -> None:
        self.steps, self.settings = steps, steps.settings
        self.checkpoint: Path | None = None
        self.on_epoch: Callable[[Record], None] | None = None
        self.history: list[Record] = []
        self._kept: dict[str, Tensor] = {}
        self._terms: list[Tensor] = []

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.checkpoint is not None and self.checkpoint.exists():
            self.history, self._kept = restore_checkpoint(self.checkpoint, trainer)
            epochs: Any = trainer.fit_loop.epoch_progress.current
            epochs.processed = epochs.completed = self.settings.epochs if self._stale() else len(self.history)
        self._origin = time.process_time() - (self.history[-1]["cpu_elapsed"] if self.history else 0)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._started = time.process_time()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        # The terms stay on the device until the epoch ends, so that no step waits for the host.
        self._names = sorted(outputs, key=lambda name: name == "loss")
        self._terms.append(torch.stack([outputs[name].detach() for name in self._names]))

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._close_training(trainer)

    def _close_training(self, trainer: Trainer) -> None:
        terms, self._terms = torch.stack(self._terms).cpu(), []
        if len(broken := (~terms.isfinite()).nonzero()):
            step, term = broken[0].tolist()
            raise TrainingError(
                f"The loss term {self._names[term]!r} became {terms[step, term]} in step {step + 1} of epoch "
                f"{trainer.current_epoch + 1}. Try a lower lr."
            )
        self._means = dict(zip(self._names, terms.mean(0).tolist(), strict=True))
        self._seconds = time.process_time() - self._started

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epoch = trainer.current_epoch + 1
        if self._terms:  # no validation has run, as under NNI's stock DARTS
            self._close_training(trainer)
        elif math.isnan(self.steps.valid):
            raise TrainingError(f"The validation predictions of epoch {epoch} are not finite. Try a lower lr.")
        times = {"cpu_seconds": self._seconds, "cpu_elapsed": time.process_time() - self._origin}
        self.history.append({"epoch": epoch, "valid": self.steps.valid, **times, **self._means})
        self._keep(pl_module.state_dict(), epoch)
        if self.on_epoch is not None:  # first, so that a kill between the two repeats a report and never loses one
            self.on_epoch(self.history[-1])
        if self.checkpoint is not None:
            write_checkpoint(self.checkpoint, trainer, self.history, self._kept)
        trainer.should_stop = self._stale()

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._kept:
            pl_module.load_state_dict(self._kept)

    def _best_epoch(self) -> int:
        sign = 1 if self.steps.task.higher_is_better else -1
        return max(self.history, key=lambda record: sign * record["valid"])["epoch"]

    def _stale(self) -> bool:
        patience = self.settings.patience
        return bool(patience and len(self.history) - max(self._best_epoch(), self.settings.min_epochs) >= patience)

    def _keep(self, state: dict[str, Tensor], epoch: int) -> None:
        """Update the weights that `select` asks for."""
        select, averaged = self.settings.select, epoch - self.settings.epochs // 2
        if (select == "best" and self._best_epoch() == epoch) or (select == "average" and averaged == 1):
            self._kept = {key: tensor.clone() for key, tensor in state.items()}
        elif select == "average" and averaged > 1:
            for key, tensor in state.items():
                if tensor.is_floating_point():
                    self._kept[key].lerp_(tensor, 1 / averaged)
