"""Sparse-dense products in linear time, with gradients for the dense factor and the sparse values.

They run on `embedding_bag`, which gathers, weights and sums rows in one pass without an `[E, width]`
intermediate. The backward pass is the same product with the transposed pattern.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

_SUM, _MAX = 0, 2


class Groups:
    """Entries ordered by `group`, a number below `count`. Say `ordered` if they are in that order already."""

    def __init__(self, group: Tensor, count: int, ordered: bool = False) -> None:
        self.order = None if ordered else group.argsort(stable=True)
        sizes = group.new_zeros(count + 1).index_add_(0, group + 1, torch.ones_like(group))
        self.offsets = sizes.cumsum(0)

    def arrange(self, values: Tensor) -> Tensor:
        return values if self.order is None else values.index_select(0, self.order)


class Pattern:
    """Where a sparse `[rows, columns]` matrix has entries. Entries in the same place add up.

    Args:
        rows: The entries grouped by `row`, which several patterns may share.
        columns: How many there are, or the entries grouped by `column` if that is at hand.
    """

    def __init__(self, row: Tensor, column: Tensor, rows: Groups, columns: int | Groups) -> None:
        self.row, self.column, self.rows, self._columns = row, column, rows, columns
        self._column_by_row = rows.arrange(column)

    @cached_property
    def _transposed(self) -> "Pattern":
        columns = Groups(self.column, self._columns) if isinstance(self._columns, int) else self._columns
        return Pattern(self.column, self.row, columns, self.rows)

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product, outside autograd."""
        weights, offsets = self.rows.arrange(values), self.rows.offsets
        return torch._embedding_bag_forward_only(
            dense, self._column_by_row, offsets, False, _SUM, False, weights, True
        )[0]

    def transposed_times(self, values: Tensor, dense: Tensor) -> Tensor:
        return self._transposed.times(values, dense)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[row] . right[column]` for each entry: the gradient of the values."""
        backward = torch.ops.aten._embedding_bag_per_sample_weights_backward.default
        return backward(left, right, self.column, self.rows.offsets[:-1], self.row, _SUM)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(values, dense if ctx.needs_input_grad[1] else None)
        return pattern.times(values, dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        (values, dense), grad = ctx.saved_tensors, grad.contiguous()
        of_values = ctx.pattern.dots(grad, dense) if ctx.needs_input_grad[1] else None
        return None, of_values, ctx.pattern.transposed_times(values, grad) if ctx.needs_input_grad[2] else None


def product(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
    """`pattern`, filled with `values`, times `dense` `[columns, width]`."""
    return _Product.apply(pattern, values, dense.contiguous())


class _SegmentMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, offsets: Tensor) -> Tensor:
        rows = torch.arange(len(x), device=x.device)
        largest, _, _, ctx.where = torch.embedding_bag(x, rows, offsets[:-1], mode=_MAX)
        ctx.shape = x.shape
        return largest

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad.new_zeros(ctx.shape).scatter_(0, ctx.where, grad), None


def segment_max(x: Tensor, runs: Groups) -> Tensor:
    """Column maxima of consecutive, non-empty runs of rows. The first row of a tie gets the gradient."""
    return _SegmentMax.apply(x.contiguous(), runs.offsets)
