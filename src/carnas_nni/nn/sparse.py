"""Sparse-dense products whose values and dense factor both get gradients, in linear time.

They run on `embedding_bag`, which gathers, weights and sums rows in one pass without an `[E, width]`
intermediate. The backward pass is the same product with the transposed pattern.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class _Bags:
    """Entries grouped by `group`, ready for `embedding_bag`."""

    def __init__(self, group: Tensor, member: Tensor, groups: int) -> None:
        self.group, self.order = group.sort(stable=True)
        self.member = member.index_select(0, self.order)
        self.offsets = torch.searchsorted(self.group, torch.arange(groups, device=group.device))

    def sum(self, values: Tensor, dense: Tensor) -> Tensor:
        weights = values.index_select(0, self.order)
        return embedding_bag(self.member, dense, self.offsets, mode="sum", per_sample_weights=weights)


class Pattern:
    """Where a sparse `[rows, columns]` matrix has entries. Entries in the same place add up."""

    def __init__(self, row: Tensor, column: Tensor, rows: int, columns: int) -> None:
        self.row, self.column, self.rows, self.columns = row, column, rows, columns

    @cached_property
    def by_row(self) -> _Bags:
        return _Bags(self.row, self.column, self.rows)

    @cached_property
    def by_column(self) -> _Bags:
        return _Bags(self.column, self.row, self.columns)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """`left[row] . right[column]` for each entry."""
        offsets = self.by_row.offsets
        return torch.ops.aten._embedding_bag_per_sample_weights_backward(
            left, right, self.column, offsets, self.row, 0
        )


class Term(NamedTuple):
    """The product of a sparse matrix (`pattern` filled with `values`) and `dense` `[columns, width]`."""

    pattern: Pattern
    values: Tensor
    dense: Tensor


class _SumOfProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, patterns: Sequence[Pattern], *factors: Tensor) -> Tensor:
        ctx.patterns = patterns
        ctx.save_for_backward(*factors)
        products = (
            pattern.by_row.sum(factors[2 * k].detach(), factors[2 * k + 1].detach())
            for k, pattern in enumerate(patterns)
        )
        total = next(products)
        for product in products:
            total += product
        return total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad, factors = grad.contiguous(), ctx.saved_tensors
        grads: list[Tensor | None] = [None]
        for k, pattern in enumerate(ctx.patterns):
            values, dense = factors[2 * k].detach(), factors[2 * k + 1].detach()
            grads.append(pattern.dots(grad, dense) if ctx.needs_input_grad[2 * k + 1] else None)
            grads.append(pattern.by_column.sum(values, grad) if ctx.needs_input_grad[2 * k + 2] else None)
        return tuple(grads)


def sum_of(*terms: Term) -> Tensor:
    """The sum of the products `terms`, `[rows, width]`."""
    factors = [factor for term in terms for factor in (term.values, term.dense.contiguous())]
    return _SumOfProducts.apply([term.pattern for term in terms], *factors)


class _SegmentMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, offsets: Tensor) -> Tensor:
        rows = torch.arange(len(x), device=x.device)
        largest, _, _, ctx.where = torch.embedding_bag(x.detach(), rows, offsets, mode=2)
        ctx.shape = x.shape
        return largest

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad.new_zeros(ctx.shape).scatter_(0, ctx.where, grad), None


def segment_max(x: Tensor, offsets: Tensor) -> Tensor:
    """Column maxima of the non-empty runs of rows that start at `offsets`. The first of a tie gets the gradient."""
    return _SegmentMax.apply(x.contiguous(), offsets)
