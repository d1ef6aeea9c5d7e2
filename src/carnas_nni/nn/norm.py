"""Normalisation under which a graph's prediction does not depend on its batch."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn
from torch.nn.functional import batch_norm


class BatchNorm(nn.BatchNorm1d):
    """Its running statistics start as a plain mean, so that a short training leaves none of the initial values.

    A batch of one row is normalised by them, and does not move them.
    """

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(self, input: Tensor) -> Tensor:
        mean, variance = self.running_mean.clone(), self.running_var.clone()
        measure = self.training and len(input) > 1
        output = batch_norm(input, mean, variance, self.weight, self.bias, measure, 1.0, self.eps)
        if measure and self.momentum:
            rate = self.num_batches_tracked.add_(1).reciprocal().clamp(min=self.momentum).to(mean.dtype)
            self.running_mean.lerp_(mean, rate)
            self.running_var.lerp_(variance, rate)
        return output


def make_norm(kind: str, width: int) -> nn.Module:
    return BatchNorm(width) if kind == "batch" else nn.LayerNorm(width)


@contextmanager
def statistics_untouched(net: nn.Module) -> Iterator[None]:
    """For a second pass over other inputs, which would spoil the running statistics used in evaluation."""
    norms = [(module, module.momentum) for module in net.modules() if isinstance(module, BatchNorm)]
    for norm, _ in norms:
        norm.momentum = 0.0
    try:
        yield
    finally:
        for norm, momentum in norms:
            norm.momentum = momentum
