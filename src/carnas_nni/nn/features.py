"""From raw node and edge features to vectors, computing each distinct row once."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from carnas_nni.schema import Features


class Rows(NamedTuple):
    """A matrix whose row i is `table[index[i]]`, or `table[i]` where there is no index."""

    table: Tensor
    index: Tensor | None = None  # type: ignore[assignment]


def distinct(raw: Tensor | None, count: int, features: Features, device: torch.device) -> Rows:
    """The features of `count` nodes or edges. Integer codes count from 1 here, and 0 means unknown.

    A batch of molecules has a few dozen kinds of atom, so whatever is linear in the first layer is done on
    those alone. A GPU keeps every row, since counting the kinds would make it wait for the host.
    """
    if raw is None or not features.columns:
        return Rows(torch.zeros(1, 0, device=device), torch.zeros(count, dtype=torch.long, device=device))
    raw = raw.reshape(count, features.columns)
    if features.floats:
        return Rows(raw)
    sizes = torch.tensor(features.codes).to(device, non_blocking=True)
    codes = (raw.long() + 1) * ((raw >= 0) & (raw < sizes))
    if device.type != "cpu" or math.prod(size + 1 for size in features.codes) >= 2**62:
        return Rows(codes)
    kinds, index = (codes * ((sizes + 1).cumprod(0) // (sizes + 1))).sum(1).unique(return_inverse=True)
    example = torch.empty_like(kinds).scatter_(0, index, torch.arange(count))
    return Rows(codes[example], index)


class Embed(nn.Module):
    """The sum of one learned vector per integer code, or an affine map of standardised floats."""

    starts: Tensor
    mean: Tensor
    scale: Tensor

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.coded = bool(features.codes)
        if self.coded:
            sizes = torch.tensor(features.codes)
            self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
            self.weight = nn.Parameter(torch.randn(sum(features.codes), width) * 0.5 / len(sizes) ** 0.5)
        else:
            self.register_buffer("mean", torch.tensor(features.mean or [0.0] * features.floats), persistent=False)
            self.register_buffer("scale", torch.tensor(features.scale or [1.0] * features.floats), persistent=False)
            # The last row is the bias, which is all there is for graphs without features. It starts out larger than
            # the rest, so that a sum of messages shows the degree rather than the features' noise.
            spread = 0.1 / max(features.floats, 1) ** 0.5
            self.weight = nn.Parameter(torch.cat([torch.randn(features.floats, width) * spread, torch.randn(1, width)]))

    def forward(self, rows: Rows) -> Rows:
        if self.coded:
            vectors = embedding((rows.table - 1).clamp(min=0) + self.starts, self.weight)
            return Rows((vectors * (rows.table > 0).unsqueeze(-1)).sum(1), rows.index)
        standard = (rows.table.to(self.weight.dtype) - self.mean) / self.scale
        return Rows(torch.addmm(self.weight[-1], standard, self.weight[:-1]), rows.index)
