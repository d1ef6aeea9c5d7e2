"""The rivals' own losses against examples worked by hand."""

from math import log

import pytest
import torch
from pytest import approx
from torch_geometric.data import Data
from toys import BINARY, KINDS, THREE, network, random_batch

from carnas_nni.baselines.ciga import hinge_loss
from carnas_nni.baselines.dir import intervention_risk
from carnas_nni.baselines.graces import degree_loss
from carnas_nni.baselines.gsat import prior
from carnas_nni.nn.network import Clock
from carnas_nni.nn.subgraph import Subgraph
from carnas_nni.nn.topology import Topology
from carnas_nni.schema import Schema

T = torch.tensor
SCHEMA = Schema(nodes=KINDS["codes"], edges=KINDS["none"], task=THREE)


def terms(clock=Clock(4, 10), labels=None, **settings):  # noqa: B008
    torch.manual_seed(0)
    model, batch = network(SCHEMA, **settings), random_batch(SCHEMA, len(labels or "12345678"), nodes=6, edges=9)
    batch.y = batch.y if labels is None else T(labels)[:, None]
    return model, model.losses(batch, clock)


def test_hinge_counts_the_graphs_whose_other_subgraph_does_worse():
    assert hinge_loss(T([3.0, 0.5, 2.0]), T([1.0, 1.0, 1.0])) == approx(2.5, rel=1e-5)
    assert hinge_loss(T([0.5]), T([1.0])) == 0


def test_dir_risk_is_mean_plus_variance_over_the_spurious_parts():
    # The gates are 1/2 and 1, so the logit is log 3 or log 9: losses of log(4/3) and log(10/9).
    risk = intervention_risk(T([[log(9)]]), T([[0.0], [99.0]]), T([[1.0]]), BINARY)
    a, b = log(4 / 3), log(10 / 9)
    assert risk == approx((a + b) / 2 + ((a - b) / 2) ** 2)


def test_gsat_prior_falls_after_each_tenth_of_the_training():
    assert [prior(Clock(epoch, 20).percent, 0.7) for epoch in (0, 1, 2, 4, 19)] == approx([0.9, 0.9, 0.8, 0.7, 0.7])


def test_graces_regresses_the_shares_of_degrees():
    star = Data(x=torch.zeros(4, 2, dtype=torch.long), edge_index=T([[0, 0, 0, 1, 2, 3], [1, 2, 3, 0, 0, 0]]))
    # The shares of degrees 1, 2 and 3 are 3/4, 0 and 1/4.
    assert degree_loss(T([[0.5, 0.5, 0.25]]), Subgraph(Topology(star, SCHEMA))) == approx(0.75 / 3)


@pytest.mark.parametrize(
    ("method", "weights"),
    [
        ("ciga-v1", {"pred": 1, "contrast": 4}),
        ("ciga-v2", {"pred": 1, "contrast": 4, "hinge": 2}),
        ("dir", {"pred": 1, "spurious": 1, "risk": 0.01 * 40**1.6}),
        ("gsat", {"pred": 1, "information": 1}),
        ("graces", {"pred": 0.278, "encoder": 0.722, "degree": 0.722 * 0.5, "op": 0.722 * 0.1}),
    ],
)
def test_totals(method, weights):
    _, found = terms(method=method, ciga_alpha=4, ciga_beta=2, theta1=0.5, theta2=0.1)
    assert all(found[name] != 0 for name in weights)
    assert found["loss"].item() == approx(sum(weight * found[name].item() for name, weight in weights.items()))


@pytest.mark.parametrize("settings", [{"method": "ciga-v1"}, {"method": "ciga-v2"}, {"contrast": 1}])
def test_a_batch_in_which_no_two_graphs_share_a_label(settings):
    model, found = terms(labels=[0.0, 1.0, 2.0], **settings)
    found["loss"].backward()
    assert found["contrast"] == 0 and all(p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize("detach", [False, True])
def test_the_hinge_shapes_the_split_unless_it_is_detached(detach):
    model, found = terms(method="ciga-v2", ciga_detach=detach)
    found["hinge"].backward()
    assert model.spurious_head.weight.grad.any()
    assert (model.edge_mlp.out.weight.grad is None) == detach


def test_the_other_subgraph_leaves_the_running_statistics_alone():
    v1, v2 = (terms(method=method, norm="batch", dropout=0)[0] for method in ("ciga-v1", "ciga-v2"))
    batch = random_batch(SCHEMA, 8)
    v2.load_state_dict(v1.state_dict(), strict=False)
    for model in (v1, v2):
        model.losses(batch, Clock(0, 1))
    assert torch.equal(v1.classifier.trunk.norms[1].running_mean, v2.classifier.trunk.norms[1].running_mean)
