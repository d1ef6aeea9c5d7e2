"""One progress bar for a training, on standard error."""

import sys
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from carnas_nni.nas.supervised import Supervised


class Progress(Callback):
    """Counts steps on a terminal, and redraws rarely in a log file."""

    def __init__(self, steps: Supervised, title: str) -> None:
        self.steps, self.title = steps, title
        self._bar: Any = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        per_epoch = trainer.num_training_batches
        self._bar = tqdm(
            desc=self.title,
            total=per_epoch * self.steps.settings.epochs,
            initial=per_epoch * trainer.current_epoch,
            unit="step",
            mininterval=0.2 if sys.stderr.isatty() else 10,
        )

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self._bar.update()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epoch = f"{trainer.current_epoch + 1}/{self.steps.settings.epochs}"
        self._bar.set_postfix(epoch=epoch, valid=f"{self.steps.valid:.4f}", refresh=False)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    on_exception = on_train_end
