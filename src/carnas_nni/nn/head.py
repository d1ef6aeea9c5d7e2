"""From a graph's pooled states to its logits."""

import torch
from torch import nn

from carnas_nni.config.settings import SpaceSettings
from carnas_nni.nn.norm import BatchNorm
from carnas_nni.schema import Task


def output_layer(width: int, task: Task) -> nn.Linear:
    """It starts from each binary target's base rate, so that the first steps are not spent on learning that."""
    layer = nn.Linear(width, task.outputs)
    if task.base_rates:
        layer.bias = nn.Parameter(torch.tensor(task.base_rates).logit(0.005))
    return layer


def make_head(width: int, space: SpaceSettings, task: Task) -> nn.Module:
    if not space.head_width:
        return nn.Linear(width, task.outputs)
    # Pooled states differ little between graphs, and a head learns the differences far sooner once they are
    # standardised. The large eps keeps a column that was constant in training from exploding on a new graph.
    return nn.Sequential(
        BatchNorm(width, eps=0.01, affine=False),
        nn.Linear(width, space.head_width),
        nn.ReLU(inplace=True),
        nn.Dropout(space.head_dropout),
        output_layer(space.head_width, task),
    )
