"""NNI's DARTS, made fair to compare with."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from nni.nas import strategy
from nni.nas.oneshot.pytorch.differentiable import DartsLightningModule
from torch.utils.data import DataLoader, Subset

from carnas_nni.data.graphs import Loader
from carnas_nni.errors import SettingsError
from carnas_nni.nas.wrapper import Validating


class DartsModule(Validating, DartsLightningModule):
    def log_probs(self, probs: Any) -> None:
        if self.trainer.loggers:
            super().log_probs(probs)


def _slice(loader: Any, index: torch.Tensor) -> Any:
    if isinstance(loader, Loader):
        return dataclasses.replace(loader, graphs=loader.graphs.subset(index))
    part = Subset(loader.dataset, index.tolist())
    return DataLoader(
        part, loader.batch_size, shuffle=True, collate_fn=loader.collate_fn, num_workers=loader.num_workers
    )


class DARTS(strategy.DARTS):
    """NNI's DARTS, with architecture steps on a slice of the training data, and with validation.

    The stock class takes gradients on the validation loader and never validates. As there, an epoch follows
    the longer loader, and each step takes one batch from both.

    Args:
        share: The share of the training data that trains the architecture; the rest trains the weights.
        arc_learning_rate: Ten times NNI's default, which is meant for far more steps than these data give.
        kwargs: As for `nni.nas.strategy.DARTS`.
    """

    def __init__(self, *, share: float = 0.2, arc_learning_rate: float = 3e-3, **kwargs: Any) -> None:
        super().__init__(arc_learning_rate=arc_learning_rate, **kwargs)
        if not 0 < share < 1:
            raise SettingsError(f"share={share!r}: it must be between 0 and 1.")
        self.share = share

    def configure_oneshot_module(self, training_module: Any) -> DartsModule:
        keys = ("arc_learning_rate", "gradient_clip_val", "log_prob_every_n_step", "warmup_epochs", "penalty")
        return DartsModule(training_module, **{key: getattr(self, key) for key in keys})

    def train_dataloader(self, train_dataloader_fn: Callable[[], Any], val_dataloader_fn: Callable[[], Any]) -> Any:
        loader = train_dataloader_fn()
        count = len(loader.graphs if isinstance(loader, Loader) else loader.dataset)
        if count < 2:
            raise SettingsError("DARTS needs two training graphs: one for the weights, one for the architecture.")
        order, held = torch.randperm(count), min(max(round(self.share * count), 1), count - 1)
        return {"train": _slice(loader, order[held:]), "val": _slice(loader, order[:held])}

    def val_dataloader(self, train_dataloader_fn: Callable[[], Any], val_dataloader_fn: Callable[[], Any]) -> Any:
        return val_dataloader_fn()
