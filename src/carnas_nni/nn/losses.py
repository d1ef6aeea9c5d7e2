"""The losses, as pure functions. Numbers are the paper's equations."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from carnas_nni.schema import Task


def _label_terms(logits: Tensor, y: Tensor, task: Task) -> tuple[Tensor, Tensor]:
    """The loss of each label, 0 where it is missing, and which labels are known. `logits` is `[..., G, outputs]`."""
    y = y.reshape(logits.shape[-2], -1).to(logits.dtype)
    known, y = ~y.isnan(), y.nan_to_num()
    if task.kind == "multiclass":
        terms = -logits.log_softmax(-1).gather(-1, y.long().expand(*logits.shape[:-1], 1))
    elif task.kind == "binary":
        terms = F.binary_cross_entropy_with_logits(logits, y.expand_as(logits), reduction="none")
    else:
        mean, scale = torch.tensor([task.mean, task.scale], dtype=y.dtype).to(y.device, non_blocking=True)
        terms = (logits - (y - mean) / scale).square()
    return terms * known, known


def label_loss(logits: Tensor, y: Tensor, task: Task) -> Tensor:
    """Cross-entropy or squared error (9, 14), averaged over the known labels; 0 if there is none."""
    terms, known = _label_terms(logits, y, task)
    return terms.sum((-2, -1)) / known.sum().clamp(min=1)


def graph_losses(logits: Tensor, y: Tensor, task: Task) -> Tensor:
    """`[G]`, like `label_loss` for each graph alone."""
    terms, known = _label_terms(logits, y, task)
    return terms.sum(-1) / known.sum(-1).clamp(min=1)


def decode(logits: Tensor, task: Task) -> Tensor:
    """Probabilities, or values in the user's units."""
    if task.kind == "regression":
        wide = logits.double()
        return wide * wide.new_tensor(task.scale) + wide.new_tensor(task.mean)
    return logits.double().softmax(-1) if task.kind == "multiclass" else logits.double().sigmoid()


def prototype_loss(prototypes: Tensor) -> Tensor:
    """One layer's share of L_op (13): the cosines of `[U, width]` prototypes, over ordered pairs u != u'."""
    unit = F.normalize(prototypes, dim=1)
    return unit.sum(0).square().sum() - unit.square().sum()


def architecture_variance(causal: Tensor, spurious: Tensor, mu: float) -> Tensor:
    """One layer's share of L_arch (10, 15), from the operator logits of H_c `[G, U]` and H_s `[J, U]`.

    Logits are linear in H, so mixing them equals mixing the embeddings.
    """
    weights = ((1 - mu) * causal.T.unsqueeze(2) + mu * spurious.T.unsqueeze(1)).softmax(0)
    return (weights - weights.mean(2, keepdim=True)).square().mean(2).sum(0).mean()


def sigma(epoch: int, epochs: int, start: float, end: float) -> float:
    """The weight of L_pred (17), with `epoch` counted from 0."""
    return start + epoch * (end - start) / epochs


def contrastive_loss(z: Tensor, y: Tensor, task: Task) -> Tensor:
    """CIGA's term: pulls together the unit vectors of `z` `[G, width]` whose graphs share a class.

    With several tasks, each pair of graph and task is an anchor. Anchors without a partner are skipped, and
    the loss is 0 if all are.
    """
    unit = F.normalize(z, dim=1)
    itself = torch.eye(len(z), dtype=torch.bool, device=z.device)
    log_share = (unit @ unit.T).masked_fill(itself, -1e9).log_softmax(1).masked_fill(itself, 0)
    classes = torch.arange(task.outputs if task.kind == "multiclass" else 2, device=z.device)
    member = (y.reshape(len(z), -1, 1) == classes).flatten(1).to(z.dtype)
    partners = member.sum(0) - 1
    anchor = member * (partners > 0)
    return -(anchor * (log_share @ member) / partners.clamp(min=1)).sum() / anchor.sum().clamp(min=1)


def bernoulli_divergence(score: Tensor, prior: float) -> Tensor:
    """The mean of KL(Bernoulli(score) || Bernoulli(prior)) over edges; 0 without edges."""
    p, prior = score.clamp(1e-6, 1 - 1e-6), min(prior, 1 - 1e-6)
    terms = p * (p.log() - math.log(prior)) + (1 - p) * ((1 - p).log() - math.log(1 - prior))
    return terms.sum() / max(len(score), 1)
