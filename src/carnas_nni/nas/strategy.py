"""CARNAS as a one-shot strategy."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

from nni.nas.oneshot.pytorch.strategy import OneShotStrategy, no_default_hook
from torch import Tensor, nn

from carnas_nni.config.settings import CarnasSettings, Settings, SpaceSettings
from carnas_nni.config.sources import check, resolve
from carnas_nni.errors import SettingsError, TrainingError
from carnas_nni.methods import check_fit
from carnas_nni.nas.evaluator import GraphEvaluator
from carnas_nni.nas.mutator import PerGraphLayer, attach, detach, recording
from carnas_nni.nas.space import GraphSpace
from carnas_nni.nas.user_data import schema_of
from carnas_nni.nas.wrapper import Validating
from carnas_nni.nn.carnas import CausalCustomizer
from carnas_nni.nn.customizer import Customized
from carnas_nni.nn.mixture import choices_of
from carnas_nni.nn.network import Clock
from carnas_nni.schema import Schema, TaskKind

_SUMMARY = (
    "CARNAS gives each graph its own architecture. This export is only a summary, from the mean operator "
    "weights in training. To predict, use strategy.supernet."
)


# The customizer reads, normalises and pools as the built-in space does. On a user's space, the strategy takes these.
_SHAPE = ("degrees", "norm", "readout")
STRATEGY_KEYS = (*CarnasSettings.model_fields, *_SHAPE, "preset")


class CarnasModule(Validating):
    """Adds the customizer's losses to the evaluator's own, which is L_pred."""

    def __init__(self, training_module: Any, schema: Schema, settings: Settings, clip: float | None) -> None:
        super().__init__(training_module)
        self.schema, self.settings, self.clip = schema, settings, clip

    def set_model(self, model: nn.Module) -> None:
        if not hasattr(model, "carnas_customizer"):
            attach(model, CausalCustomizer(self.schema, self.settings, choices_of(model)))
        super().set_model(model)

    def training_step(self, batch: Any, batch_idx: int) -> dict[str, Tensor]:
        if (self.trainer.max_epochs or 0) < 1:
            raise SettingsError("CARNAS schedules its losses over the epochs: give the trainer max_epochs.")
        with recording(self.model) as found:
            result = self.training_module.training_step(batch, batch_idx)
        if not found:
            raise TrainingError("The evaluator's training_step must call self.model(batch).")
        pred = result["loss"] if isinstance(result, dict) else result
        clock = Clock(self.trainer.current_epoch, self.trainer.max_epochs)
        terms = self.model.carnas_customizer.losses(found[0], batch.y, pred, clock)
        self.advance_optimization(terms["loss"], batch_idx, self.clip)
        self.advance_lr_schedulers(batch_idx)
        return {name: term.detach() for name, term in terms.items()}

    def export(self) -> dict[str, Any]:
        warnings.warn(_SUMMARY, stacklevel=2)
        return super().export()

    def export_probs(self) -> dict[str, Any]:
        warnings.warn(_SUMMARY, stacklevel=2)
        return super().export_probs()


class CARNAS(OneShotStrategy):
    """Finds each graph's causal subgraph and builds that graph's own network from it.

    It works on any `ModelSpace` that is called on a PyG batch and whose only mutables are `LayerChoice`s,
    with `GraphEvaluator` or your own Lightning evaluator. The space is changed in place, and a strategy
    runs once. Afterwards `supernet` is the trained model; `export_top_models` gives only a summary of it.

    Args:
        t: Share of a graph's edges that form its causal subgraph.
        mu: How much of another graph's non-causal part an intervention mixes in.
        theta1: Weight of the architecture's variance under interventions.
        theta2: Weight of the similarity between operator prototypes.
        task: With your own evaluator, how to read `y`. Default: one integer column is `multiclass`, zeros
            and ones are `binary`, and the rest is `regression`.
        gradient_clip_val: Largest norm of the gradient.
        mutation_hooks: As for NNI's strategies.
        settings: Any other CARNAS setting; `preset`; and, for the customizer on a space of your own, `degrees`,
            `norm` and `readout`. Whatever is left out takes the default for the data.
    """

    def __init__(
        self,
        t: float | None = None,
        mu: float | None = None,
        theta1: float | None = None,
        theta2: float | None = None,
        *,
        task: TaskKind | None = None,
        gradient_clip_val: float | None = None,
        mutation_hooks: list[Callable[..., Any]] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(mutation_hooks=mutation_hooks)
        four = {"t": t, "mu": mu, "theta1": theta1, "theta2": theta2}
        self._given = check({key: value for key, value in four.items() if value is not None} | settings, STRATEGY_KEYS)
        self._task, self._clip = check({"task": task})["task"], gradient_clip_val

    def default_mutation_hooks(self) -> list[Callable[..., Any]]:
        return [PerGraphLayer.mutate, no_default_hook]

    def _follow(self, space: SpaceSettings) -> None:
        for key in _SHAPE:
            if self._given.setdefault(key, value := getattr(space, key)) != value:
                raise SettingsError(f"This GraphSpace has {key}={value}. Give {key} to the space, not to CARNAS.")

    def mutate_model(self, model: Any) -> Any:
        if choices_of(model):
            raise SettingsError("This space was already searched. Build a new space for each run.")
        if isinstance(model, GraphSpace):
            self._follow(model.backbone.space)
        model = super().mutate_model(model)
        if not choices_of(model):
            raise SettingsError(f"{type(model).__name__} has no LayerChoice, so there is nothing to search.")
        return model

    def mutate_evaluator(self, evaluator: Any) -> Any:
        if isinstance(evaluator, GraphEvaluator):
            self._schema = evaluator.dataset.schema
            given, name = {"preset": evaluator.settings.preset} | self._given, evaluator.dataset.name
        else:
            loader = evaluator.datamodule.train_dataloader() if evaluator.datamodule else evaluator.train_dataloaders
            self._schema = schema_of(loader or [], self._task)
            given, name = self._given, ""
        self._settings = resolve(given | {"method": "carnas"}, name, self._schema.featuriser is not None)
        check_fit(self._schema, self._settings)
        return super().mutate_evaluator(evaluator)

    def configure_oneshot_module(self, training_module: Any) -> CarnasModule:
        return CarnasModule(training_module, self._schema, self._settings, self._clip)

    def export_probs(self) -> dict[str, dict[str, float]]:
        """By label, each candidate's mean weight in training. A summary: each graph has weights of its own."""
        return self.oneshot_module.export_probs()


def as_network(supernet: Any) -> Customized:
    """A copy of a space that CARNAS has trained, in the form that models are used and saved in."""
    space = copy.deepcopy(supernet)
    customizer = detach(space)
    return Customized(space.backbone if isinstance(space, GraphSpace) else space, customizer)
