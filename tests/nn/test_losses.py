"""Each loss against an example worked by hand."""

from math import e, exp, log, nan, sqrt

import pytest
import torch
from pytest import approx
from toys import BINARY, KINDS, THREE, network, random_batch

from carnas_nni.nn import losses
from carnas_nni.nn.network import Clock
from carnas_nni.schema import Schema, Task

T = torch.tensor
TWO_TASKS = BINARY.model_copy(update={"names": ("a", "b")})
VALUES = Task(kind="regression", names=("y",), metric="rmse", mean=(10.0,), scale=(2.0,))


def test_binary_loss_leaves_out_missing_labels():
    logits, y = T([[0.0, 5.0], [log(3), log(3)]]), T([[1.0, nan], [1.0, 0.0]])
    assert losses.label_loss(logits, y, TWO_TASKS) == approx((log(2) + log(4 / 3) + log(4)) / 3)
    assert losses.graph_losses(logits, y, TWO_TASKS).tolist() == approx([log(2), (log(4 / 3) + log(4)) / 2])


def test_multiclass_loss():
    logits = T([[1.0, 2.0, 5.0], [1.0, 1.0, 2.0], [9.0, 9.0, 1.0]]).log()
    assert losses.label_loss(logits, T([[2.0], [0.0], [nan]]), THREE) == approx((log(8 / 5) + log(4)) / 2)


def test_regression_is_trained_standardised_and_decoded_in_the_users_units():
    assert losses.label_loss(T([[1.0], [0.0]]), T([[12.0], [16.0]]), VALUES) == approx((0 + 9) / 2)
    assert losses.decode(T([[1.5]]), VALUES).item() == 13


@pytest.mark.parametrize("task", [BINARY, THREE, VALUES])
def test_a_batch_without_labels_has_no_loss_and_no_gradient(task):
    logits = torch.ones(2, task.outputs, requires_grad=True)
    loss = losses.label_loss(logits, torch.full((2, 1), nan), task)
    loss.backward()
    assert loss == 0 and not logits.grad.any()


def test_prototype_loss_sums_cosines_over_ordered_pairs():
    # The cosines are 0, 1/sqrt(2) and 1/sqrt(2).
    assert losses.prototype_loss(T([[2.0, 0.0], [0.0, 3.0], [1.0, 1.0]])) == approx(2 * sqrt(2))


def test_architecture_variance():
    # The two interventions give the weights (3/4, 1/4) and (1/4, 3/4): each varies by 1/16.
    spurious = T([[2 * log(3), 0.0], [0.0, 2 * log(3)]])
    assert losses.architecture_variance(torch.zeros(1, 2), spurious, mu=0.5) == approx(1 / 8)
    assert losses.architecture_variance(torch.randn(3, 2), spurious, mu=0.0) == approx(0, abs=1e-12)


def test_mixing_logits_equals_equations_10_12_and_15():
    torch.manual_seed(0)
    h_c, h_s, prototypes = torch.randn(5, 4), torch.randn(7, 4), torch.randn(6, 4)
    literal = [
        torch.stack([(prototypes @ (0.7 * c + 0.3 * s)).softmax(0) for s in h_s]).var(0, correction=0).sum()
        for c in h_c
    ]
    assert losses.architecture_variance(h_c @ prototypes.T, h_s @ prototypes.T, 0.3) == approx(sum(literal) / 5)


def test_sigma_follows_equation_17():
    assert [losses.sigma(p - 1, 100, 0.1, 0.7) for p in (1, 51, 100)] == approx([0.1, 0.4, 0.694])


@pytest.mark.parametrize(("changes", "cpred", "arch"), [({}, 1, 0.3), ({"cpred": 0}, 0, 0.3), ({"theta1": 0}, 1, 0)])
def test_the_total_follows_equation_16(changes, cpred, arch):
    torch.manual_seed(0)
    schema = Schema(nodes=KINDS["codes"], edges=KINDS["codes"], task=THREE)
    model = network(schema, **{"preset": "paper", "theta1": 0.3, "theta2": 0.02} | changes)
    t = {name: term.item() for name, term in model.losses(random_batch(schema, 8), Clock(5, 10)).items()}
    assert t["arch"] > 0
    assert t["loss"] == approx(0.4 * t["pred"] + 0.6 * (cpred * t["cpred"] + arch * t["arch"] + 0.02 * t["op"]))


def test_contrastive_loss():
    # Graphs 0 and 1 share a class. Cosines: 0-1 is 0, 0-2 is 1, 1-2 is 0. Graph 2 has no partner.
    z, y = T([[2.0, 0.0], [0.0, 1.0], [5.0, 0.0]]), T([[1.0], [1.0], [2.0]])
    assert losses.contrastive_loss(z, y, THREE) == approx((log(1 + e) + log(2)) / 2)
    # A second task in which 0 and 2 agree adds two anchors, and its missing label adds none.
    both = T([[1.0, 0.0], [1.0, nan], [0.0, 0.0]])
    assert losses.contrastive_loss(z, both, TWO_TASKS) == approx((log(1 + e) + log(2) + 2 * log(1 + exp(-1))) / 4)


@pytest.mark.parametrize("labels", [[0.0, 1.0, 2.0], [1.0], [nan, nan]])
def test_contrastive_loss_is_zero_when_no_two_graphs_share_a_label(labels):
    z = torch.randn(len(labels), 4, requires_grad=True)
    loss = losses.contrastive_loss(z, T(labels)[:, None], THREE)
    loss.backward()
    assert loss == 0 and not z.grad.any()


def test_bernoulli_divergence_equals_torch_distributions():
    score, bernoulli = T([0.1, 0.7, 0.95]), torch.distributions.Bernoulli
    expected = torch.distributions.kl_divergence(bernoulli(score), bernoulli(T(0.7))).mean()
    assert losses.bernoulli_divergence(score, 0.7) == approx(expected.item(), abs=1e-6)
    assert losses.bernoulli_divergence(torch.zeros(0), 0.7) == 0
