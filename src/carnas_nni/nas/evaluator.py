"""The evaluator that every method trains with."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import nni
import torch
from nni.nas.evaluator.pytorch import Lightning, Trainer
from pytorch_lightning import Callback
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import nn

from carnas_nni.config.settings import Settings, TrainingSettings
from carnas_nni.config.sources import check, resolve
from carnas_nni.data.graphs import Graphs, Loader
from carnas_nni.data.load import load_dataset
from carnas_nni.errors import SettingsError, nearest
from carnas_nni.metrics import score
from carnas_nni.nas.host import FastHost
from carnas_nni.nas.monitor import Monitor
from carnas_nni.nas.progress import Progress
from carnas_nni.nas.supervised import Supervised
from carnas_nni.nn.losses import decode


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Hide Lightning's banners and tips, and its advice on loaders, which does not apply to ours."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.WARNING)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def choose_device(name: str) -> torch.device:
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SettingsError(f"device={name!r}, but {torch.cuda.device_count()} GPUs are visible. Use device=auto.")
    return device


class _Chunks:
    """Validation batches, sized by nodes and edges."""

    def __init__(self, graphs: Graphs) -> None:
        self.batches = [chunk.batch() for chunk in graphs.chunks()]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.batches)


class _KeepSignals(Callback):
    """Lightning turns SIGTERM into a silent exit with status 0. Every checkpoint is whole, so just end."""

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        trainer._signal_connector.teardown()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        if isinstance(exception, KeyboardInterrupt):  # else Lightning ignores SIGINT from here on, and exits
            raise exception


@nni.trace
class GraphEvaluator(Lightning):
    """Trains on a data set's training part, and scores the validation part after each epoch.

    An evaluator trains once. Seed it, as any torch code, with `torch.manual_seed`.

    Args:
        data: Anything that `load_dataset` takes, or its result.
        preset: Where the defaults come from.
        progress: The title of the progress bar, or `None` for no bar.
        settings: Training settings, such as `epochs`, `batch_size` and `lr`.
    """

    def __init__(self, data: Any, preset: str = "default", progress: str | None = "training", **settings: Any) -> None:
        given = check({"preset": preset}) | check(settings, TrainingSettings.model_fields)
        self.dataset = load_dataset(data)
        self.settings: Settings = resolve(given, self.dataset.name, self.dataset.schema.featuriser is not None)
        steps, device = (
            Supervised(self.dataset.schema.task, self.settings),
            choose_device(self.settings.device),
        )
        self.monitor = Monitor(steps)
        with quiet_lightning():
            trainer = Trainer(
                max_epochs=self.settings.epochs,
                accelerator=device.type,
                devices=[device.index or 0] if device.type == "cuda" else 1,
                plugins=[LightningEnvironment()],  # one process, also inside a cluster's job
                callbacks=[
                    FastHost(),
                    self.monitor,
                    *([Progress(steps, progress)] if progress else []),
                    _KeepSignals(),
                ],
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                num_sanity_val_steps=0,
            )
        train = Loader(self.dataset.part("train"), self.settings.batch_size, shuffle=True)
        super().__init__(steps, trainer, train_dataloaders=train, val_dataloaders=_Chunks(self.dataset.part("valid")))

    @torch.no_grad()
    def score(self, model: nn.Module, part: str = "valid") -> float | None:
        """The data set's metric for a trained `model` on `part`, or `None` where it is undefined."""
        if part not in self.dataset.parts:
            raise SettingsError(f"Unknown part {part!r}. {nearest(part, self.dataset.parts)}")
        graphs, task, device = (
            self.dataset.part(part),
            self.dataset.schema.task,
            next(model.parameters()).device,
        )
        assert graphs.y is not None
        logits = torch.cat([model.eval()(chunk.batch().to(device)).cpu() for chunk in graphs.chunks()])
        return score(task, graphs.y.numpy(), decode(logits, task).numpy()).value
