"""Every setting, in one flat namespace. `presets.py` and the space files lay defaults over these."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from carnas_nni.config.data import DataSettings
from carnas_nni.schema import Frozen

OperatorName = Literal["gcn", "gat", "gin", "sage", "graphconv", "mlp"]
Method = Literal["carnas", "darts", "random", "graces", "ciga-v1", "ciga-v2", "dir", "gsat", OperatorName, "forest"]
Readout = Literal["mean", "max", "sum", "logsum"]


def _distinct_names(value: Any) -> Any:
    """Take `a,b` for `[a, b]`, and drop repeats."""
    names = value.split(",") if isinstance(value, str) else value
    return tuple(dict.fromkeys(str(n).strip().lower() for n in names)) if isinstance(names, list | tuple) else value


Names = BeforeValidator(_distinct_names)


class SpaceSettings(Frozen):
    """The backbone that all neural methods share: the keys of a space file."""

    depth: int = Field(2, ge=1, le=64, description="Message-passing layers.")
    width: int = Field(128, ge=1, le=4096, description="Width of the node states.")
    candidates: Annotated[tuple[OperatorName, ...], Names] = Field(
        ("gcn", "gat", "gin", "sage", "graphconv", "mlp"),
        min_length=1,
        description="Operators of each layer.",
    )
    readout: Annotated[tuple[Readout, ...], Names] = Field(
        ("mean", "max"), min_length=1, description="Poolings, concatenated."
    )
    readout_layers: Literal["all", "last"] = Field("all", description="Pool the input and each layer, or the last.")
    virtual_node: bool = Field(False, description="Send each graph's mean state to its nodes between layers.")
    norm: Literal["layer", "batch"] = Field("layer", description="Normalisation after each layer.")
    residual: bool = Field(True, description="Add each layer's input to its output.")
    dropout: float = Field(0.0, ge=0, lt=1, description="Dropout on node states.")
    degrees: int = Field(0, ge=0, le=1000, description="Nodes know their in- and out-degree, up to this; 0 is off.")
    head_width: int = Field(0, ge=0, le=16384, description="Hidden layer of the head; 0 makes the head linear.")
    head_dropout: float = Field(0.0, ge=0, lt=1, description="Dropout on that hidden layer.")


class TrainingSettings(Frozen):
    """The loop that all neural methods share."""

    epochs: int = Field(50, ge=1, le=100_000, description="Passes over the training graphs.")
    batch_size: int = Field(64, ge=1, description="Most graphs in a step.")
    lr: float = Field(1e-3, gt=0, description="AdamW's learning rate.")
    weight_decay: float = Field(0.0, ge=0, description="AdamW's weight decay.")
    schedule: Literal["cosine", "constant"] = Field("cosine", description="Course of the learning rate.")
    select: Literal["last", "best", "average"] = Field(
        "last", description="Keep the last weights, the best on validation, or the mean of the second half."
    )
    patience: int | None = Field(None, ge=1, description="Stop after so many epochs without a better score.")
    min_epochs: int = Field(0, ge=0, description="Epochs before `patience` starts to count.")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N.")


class CarnasSettings(Frozen):
    """The customizer and its losses. Numbers are the paper's equations."""

    t: float = Field(0.5, gt=0, le=1, description="Share of edges in the causal subgraph (6).")
    mu: float = Field(0.5, ge=0, le=1, description="Strength of an intervention (10).")
    theta1: float = Field(0.8, ge=0, description="Weight of L_arch (16).")
    theta2: float = Field(0.005, ge=0, description="Weight of L_op (16).")
    cpred: float = Field(1.0, ge=0, description="Weight of L_cpred (16).")
    sigma_start: float = Field(0.1, ge=0, le=1, description="Weight of L_pred in the first epoch (17).")
    sigma_end: float = Field(0.7, ge=0, le=1, description="What that weight rises towards (17).")
    interventions: int = Field(64, ge=1, le=4096, description="Most non-causal parts mixed into a graph (10).")
    chunks: int = Field(4, ge=1, description="Chunks of the scorer's state (4).")
    scorer_depth: int = Field(2, ge=1, le=64, description="Layers of the scorer's GNN (4).")
    scorer_width: int = Field(32, ge=1, le=4096, description="Width of that GNN and of the edge MLP (4, 5).")
    encoder_depth: int = Field(2, ge=1, le=64, description="Layers of the subgraph encoder (7).")
    encoder_width: int = Field(32, ge=1, le=4096, description="Width of the subgraph encoder (7).")
    temperature: float = Field(1.0, gt=0, description="Divides the logits of the operator weights (12).")
    gates: Literal["hard", "weighted", "soft"] = Field(
        "hard", description="Scores weight each part's messages; also its readout; or both, without a cut."
    )
    bottleneck: float = Field(0.0, ge=0, description="Weight of the scores' divergence from Bernoulli(t).")
    gate_noise: float = Field(0.0, ge=0, description="Scale of the logistic noise on the edge logits in training.")
    contrast: float = Field(0.0, ge=0, description="Weight of CIGA's contrastive term on H_c.")
    freeze_scorer: bool = Field(False, description="Leave the edge scorer at its random start.")
    mean_architecture: bool = Field(False, description="Give every graph the mean architecture.")


class RivalSettings(Frozen):
    """The other methods."""

    operator: OperatorName = Field("gin", description="Operator of CIGA, DIR and GSAT.")
    ratio: float = Field(0.5, gt=0, le=1, description="Share of edges that CIGA and DIR keep.")
    ciga_alpha: float = Field(1.0, ge=0, description="Weight of CIGA's contrastive term.")
    ciga_beta: float = Field(1.0, ge=0, description="Weight of CIGA v2's hinge.")
    ciga_input: Literal["raw", "feat"] = Field(
        "raw", description="CIGA's classifier reads the raw features, or the featuriser's states."
    )
    ciga_detach: bool = Field(False, description="The hinge trains only its own head, as in the authors' scripts.")
    gsat_ratio: float = Field(0.7, gt=0, lt=1, description="Where GSAT's prior ends.")
    darts_share: float = Field(0.2, gt=0, lt=1, description="Share of the training split for DARTS's alphas.")
    darts_lr: float = Field(3e-3, gt=0, description="Learning rate of DARTS's alphas.")
    samples: int = Field(4, ge=1, le=1000, description="Architectures that random search tries.")
    trees: int = Field(500, ge=1, le=10_000, description="Trees in the forest.")


class Settings(RivalSettings, CarnasSettings, TrainingSettings, SpaceSettings, DataSettings):
    """All that decides a run."""

    method: Method = Field("carnas", description="What to train.")
    preset: Literal["default", "paper", "ciga"] = Field("default", description="Which defaults apply.")
    space: str | None = Field(None, description="A space file: a path, or a name in search_spaces/.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of the weights and batches.")
    ensemble: int = Field(1, ge=1, le=100, description="Networks to train and average, each from its own seed.")
    fingerprints: bool = Field(False, description="Average with a forest on Morgan counts.")

    @property
    def label(self) -> str:
        """The name under which scores are shown. A combination is always named as one."""
        if self.method == "forest":
            return "forest"
        size = f" x{self.ensemble}" if self.ensemble > 1 else ""
        return f"{self.method}{size}{' + forest' if self.fingerprints else ''}"
