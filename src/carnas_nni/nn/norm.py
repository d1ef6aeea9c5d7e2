"""Normalisation under which a graph's prediction does not depend on its batch."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn
from torch.nn.functional import batch_norm


class BatchNorm(nn.BatchNorm1d):
    """Also trains on a batch of one row, by its running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        assert self.running_mean is not None and self.running_var is not None
        mean, variance = self.running_mean.clone(), self.running_var.clone()
        return batch_norm(input, mean, variance, self.weight, self.bias, eps=self.eps)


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
