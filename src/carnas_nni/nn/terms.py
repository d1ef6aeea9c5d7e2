"""A weighted sum of operators as one step of autograd.

Left to autograd, a layer of six operators is some hundred small steps, and each use of the node states
adds another full-size gradient. Here the products accumulate in place.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from carnas_nni.nn.sparse import Pattern


class Term(NamedTuple):
    """`M table weight^T`, where M is `pattern` filled with `values`, or the identity if there is none."""

    table: Tensor
    weight: Tensor
    pattern: Pattern | None = None
    values: Tensor | None = None


# A term by the positions of its table, weight and values among the function's tensors, and its pattern.
_Slots = tuple[int, int, int, Pattern | None]


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, groups: list[list[_Slots]], scales: Tensor | None, *tensors: Tensor) -> Tensor:
        outputs, ctx.dense = [], {}
        for group in groups:
            output = None
            for table, weight, values, pattern in group:
                if pattern is None and output is not None:
                    output.addmm_(tensors[table], tensors[weight].T)
                    continue
                part = tensors[table] @ tensors[weight].T
                if pattern is not None:
                    ctx.dense[weight] = part if ctx.needs_input_grad[2 + values] else None
                    part = pattern.times(tensors[values], part)
                output = part if output is None else output.add_(part)
            assert output is not None
            outputs.append(output)
        ctx.groups = groups
        ctx.save_for_backward(scales, *tensors)
        if scales is None:
            return outputs[0]
        ctx.outputs, columns = outputs, scales.unsqueeze(2).unbind()
        total = outputs[0] * columns[0]
        for output, column in zip(outputs[1:], columns[1:], strict=True):
            total.addcmul_(output, column)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (scales, *tensors), grad = ctx.saved_tensors, grad.contiguous()
        grads: list[Any] = [None] * len(tensors)
        of_scales, scratch = [], None if scales is None else torch.empty_like(grad)
        for u, group in enumerate(ctx.groups):
            scaled = grad
            if scales is not None:
                of_scales.append(torch.mul(grad, ctx.outputs[u], out=scratch).sum(1))
                scaled = torch.mul(grad, scales[u].unsqueeze(1), out=scratch)
            for table, weight, values, pattern in group:
                inner = scaled
                if pattern is not None:
                    inner = pattern.transposed_times(tensors[values], scaled)
                    if ctx.dense[weight] is not None:
                        dots = pattern.dots(scaled, ctx.dense[weight])
                        grads[values] = dots if grads[values] is None else grads[values] + dots
                grads[weight] = inner.T @ tensors[table]
                if grads[table] is None:
                    grads[table] = inner @ tensors[weight]
                else:
                    grads[table].addmm_(inner, tensors[weight])
        return None, torch.stack(of_scales) if of_scales else None, *grads


def weighted_sum(groups: Sequence[Sequence[Term]], scales: Tensor | None = None) -> Tensor:
    """`[N, width]`: the sum over u of `scales[u]` `[N]` times the sum of the terms `groups[u]`.

    Without `scales` there must be one group.
    """
    tensors: list[Tensor] = []
    positions: dict[int, int] = {}

    def slot(tensor: Tensor | None, shared: bool = True) -> int:
        if tensor is None:
            return -1
        if not shared or id(tensor) not in positions:
            positions[id(tensor)] = len(tensors)
            tensors.append(tensor)
        return positions[id(tensor)]

    slots = [[(slot(t.table), slot(t.weight, False), slot(t.values), t.pattern) for t in group] for group in groups]
    return _WeightedSum.apply(slots, scales, *tensors)
