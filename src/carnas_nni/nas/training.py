"""Training one network by any method: the one path under searches, trials and comparisons."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from carnas_nni.config.settings import Settings, SpaceSettings, TrainingSettings
from carnas_nni.config.stages import SEARCH, TRAIN, sample_stages
from carnas_nni.data.dataset import Dataset
from carnas_nni.errors import SettingsError
from carnas_nni.methods import build_network
from carnas_nni.model import Member
from carnas_nni.nas.darts import DARTS
from carnas_nni.nas.evaluator import GraphEvaluator, quiet_lightning
from carnas_nni.nas.monitor import Record
from carnas_nni.nas.own_space import own_network, rebuild
from carnas_nni.nas.space import GraphSpace
from carnas_nni.nas.strategy import CARNAS, STRATEGY_KEYS, as_network
from carnas_nni.nn.network import Network


def member_seed(seed: int, number: int) -> int:
    """Far apart for the members, so that ensembles with neighbouring seeds share none."""
    return seed + 1_000_003 * number


@dataclass
class Training:
    """Trains member `number` of a run, in one or more stages that each have their own checkpoint.

    Attributes:
        space: The user's own `ModelSpace`, or `None` for the built-in one.
        history: Each epoch of each stage, as `Monitor` records it, with `member` and `stage` added.
    """

    dataset: Dataset
    settings: Settings
    number: int = 0
    space: Any = None
    checkpoints: Path | None = None
    on_epoch: Callable[[Record], None] | None = None
    progress: bool = True
    history: list[Record] = field(default_factory=list)

    def run(self) -> Member:
        """The trained network. The caller's random state is left as it was."""
        searches = {"carnas": self._carnas, "darts": self._darts, "random": self._random}
        if self.space is not None and self.settings.method not in searches:
            raise SettingsError(f"{self.settings.method} does not search a ModelSpace. Use carnas, darts or random.")
        with torch.random.fork_rng(devices=[]), quiet_lightning():
            torch.manual_seed(self.seed)
            return searches.get(self.settings.method, self._fixed)()

    @property
    def seed(self) -> int:
        return member_seed(self.settings.seed, self.number)

    def _values(self, keys: Iterable[str]) -> dict[str, Any]:
        return {key: getattr(self.settings, key) for key in keys}

    def _new_space(self) -> Any:
        return (
            GraphSpace(self.dataset, **self._values(SpaceSettings.model_fields))
            if self.space is None
            else rebuild(self.space)
        )

    def _fit(self, model: nn.Module, stage: str, strategy: Any = None, **changes: Any) -> Any:
        """Train `model` in place, and return the Lightning module that did it.

        This calls the strategy's public steps itself. `NasExperiment` would capture the results that an
        nnictl trial reports, and credit them to the wrong parameters.
        """
        member = f" {self.number + 1}/{self.settings.ensemble}" if self.settings.ensemble > 1 else ""
        title = f"{self.settings.method}{member} {stage}" if self.progress else None
        evaluator = GraphEvaluator(
            self.dataset, progress=title, **self._values(TrainingSettings.model_fields) | changes
        )
        monitor, tag, on_epoch = evaluator.monitor, {"member": self.number, "stage": stage}, self.on_epoch
        monitor.checkpoint = self.checkpoints and self.checkpoints / f"{self.number}-{stage}.safetensors"
        if on_epoch is not None:
            monitor.on_epoch = lambda record: on_epoch(tag | record)
        if strategy is not None:
            model, evaluator = strategy.mutate_model(model), strategy.mutate_evaluator(evaluator)
        evaluator.evaluate(model)
        self.history += [tag | record for record in monitor.history]
        return evaluator.module

    def _network(self, architecture: dict[str, Any] | None) -> Network:
        torch.manual_seed(self.seed)
        if self.space is None:
            return build_network(self.dataset.schema, self.settings, architecture)
        return own_network(self.space, self.dataset.schema, self.settings, architecture)

    def _fixed(self, architecture: dict[str, Any] | None = None) -> Member:
        network = self._network(architecture)
        self._fit(network, TRAIN)
        return Member(network, architecture)

    def _carnas(self) -> Member:
        space = self._new_space()
        self._fit(space, SEARCH, CARNAS(**self._values(STRATEGY_KEYS)))
        network = self._network(None)
        network.load_state_dict(as_network(space).state_dict())
        return Member(network)

    def _darts(self) -> Member:
        strategy = DARTS(share=self.settings.darts_share, arc_learning_rate=self.settings.darts_lr)
        chosen = self._fit(self._new_space(), SEARCH, strategy, select="last").export()
        return self._fixed({str(label): name for label, name in chosen.items()})

    def _random(self) -> Member:
        """Share one training's epochs among `samples` architectures, then train the best from scratch."""
        draw, choices = random.Random(self.seed), self._new_space().simplify()
        sign, tried = 1 if self.dataset.schema.task.higher_is_better else -1, []
        for k, (stage, epochs) in enumerate(sample_stages(self.settings).items()):
            architecture = {str(label): draw.choice(choice.values) for label, choice in choices.items()}
            self._fit(self._network(architecture), stage, epochs=epochs)
            tried.append((sign * self.history[-1]["valid"], -k, architecture))
        return self._fixed(max(tried)[2])
