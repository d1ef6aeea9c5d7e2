"""What a network must know about its data. Saved with every model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

TaskKind = Literal["binary", "multiclass", "regression"]
Metric = Literal["roc_auc", "average_precision", "accuracy", "mcc", "rmse", "mae"]


class Frozen(BaseModel):
    """An immutable record that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Features(Frozen):
    """The columns of `x` or `edge_attr`: integer codes, floats, or (both empty) nothing.

    Attributes:
        codes: For integer columns, how many values each can take, counted from 0. A network ignores a
            code outside that range.
        floats: The number of float columns.
        mean: For float columns, what a network subtracts from each. Empty for nothing.
        scale: What it then divides by.
    """

    codes: tuple[int, ...] = ()
    floats: int = 0
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @property
    def columns(self) -> int:
        return len(self.codes) or self.floats


class Task(Frozen):
    """What is predicted. Multi-task data is `binary` or `regression` with several names.

    Attributes:
        names: One name per target. `multiclass` has a single target.
        classes: Per target, the labels as the user wrote them, by class number. Empty for regression.
        mean: Per regression target, the training mean. Networks predict standardised targets.
        scale: Per regression target, the training standard deviation, or 1 if that is 0.
        base_rates: Per binary target, the share of positives in training, if known.
    """

    kind: TaskKind
    names: tuple[str, ...]
    metric: Metric
    classes: tuple[tuple[str, ...], ...] = ()
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    base_rates: tuple[float, ...] = ()

    @property
    def outputs(self) -> int:
        """The width of a prediction: a column per target, or per class for `multiclass`."""
        return len(self.classes[0]) if self.kind == "multiclass" else len(self.names)

    @property
    def higher_is_better(self) -> bool:
        return self.metric not in ("rmse", "mae")


class Featuriser(Frozen):
    """How SMILES become graphs: OGB's atom and bond codes, without the chirality tag."""

    name: Literal["ogb-achiral"] = "ogb-achiral"
    salts: Literal["keep", "largest"] = "keep"


class Schema(Frozen):
    """Inputs and outputs of a model. `featuriser` is set exactly when the graphs come from molecules."""

    nodes: Features
    edges: Features
    task: Task
    featuriser: Featuriser | None = None
