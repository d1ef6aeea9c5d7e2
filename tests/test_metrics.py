import numpy as np
import pytest
from sklearn import metrics as sk

from carnas_nni.data.ogb import official_score
from carnas_nni.errors import SettingsError, TrainingError
from carnas_nni.metrics import constant_prediction, metrics_for, score
from carnas_nni.schema import Task

REFERENCE = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "accuracy": lambda y, p: sk.accuracy_score(y, p > 0.5),
    "mcc": lambda y, p: sk.matthews_corrcoef(y, p > 0.5),
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
}


def task(kind, targets=1, classes=2):
    names = tuple(f"t{i}" for i in range(targets))
    labels = () if kind == "regression" else (tuple(map(str, range(classes))),) * targets
    return Task(kind=kind, names=names, metric=metrics_for(kind)[0], classes=labels)


def with_gaps_and_ties(kind, targets):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(120, targets)) if kind == "regression" else rng.integers(2, size=(120, targets)) * 1.0
    pred = (0.2 * y + 0.8 * rng.random(y.shape)).round(1)
    y[rng.random(y.shape) < 0.3] = np.nan
    return y, pred


@pytest.mark.parametrize(("kind", "metric"), [(k, m) for k in ("binary", "regression") for m in metrics_for(k)])
def test_each_task_equals_sklearn(kind, metric):
    y, pred = with_gaps_and_ties(kind, 4)
    expected = [REFERENCE[metric](t[~np.isnan(t)], p[~np.isnan(t)]) for t, p in zip(y.T, pred.T, strict=True)]
    result = score(task(kind, 4), y, pred, metric)
    assert result.per_task == pytest.approx(expected)
    assert result.value == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("metric", metrics_for("multiclass"))
def test_multiclass_equals_sklearn(metric):
    rng = np.random.default_rng(1)
    y, pred = rng.integers(4, size=90), rng.dirichlet(np.ones(4), 100)
    expected = {
        "accuracy": sk.accuracy_score(y, pred[:90].argmax(1)),
        "mcc": sk.matthews_corrcoef(y, pred[:90].argmax(1)),
        "roc_auc": sk.roc_auc_score(y, pred[:90], multi_class="ovr"),
        "average_precision": sk.average_precision_score(np.eye(4)[y], pred[:90]),
    }[metric]
    padded = np.r_[y, [np.nan] * 10][:, None]
    assert score(task("multiclass", classes=4), padded, pred, metric).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "kind", "targets", "metric"),
    [
        ("ogbg-molsider", "binary", 27, "roc_auc"),
        ("ogbg-molmuv", "binary", 17, "average_precision"),
        ("ogbg-molesol", "regression", 1, "rmse"),
    ],
)
def test_equals_ogbs_evaluator(name, kind, targets, metric):
    y, pred = with_gaps_and_ties(kind, targets)
    y[:, 1:2] = 0
    assert score(task(kind, targets), y, pred, metric).value == pytest.approx(official_score(name, y, pred))


def test_ogbs_evaluator_is_only_for_its_own_sets_with_all_their_tasks():
    y, pred = with_gaps_and_ties("binary", 2)
    assert official_score("NCI1", y, pred) is None
    assert official_score("ogbg-molsider", y, pred) is None
    assert official_score("ogbg-molclintox", np.ones_like(y), pred) is None


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "mcc"])
def test_a_task_with_one_class_is_undefined(metric):
    y = np.array([[0, 1, 1], [1, 1, 0], [1, 1, np.nan]])
    result = score(task("binary", 3), y, np.nan_to_num(y), metric)
    assert (result.per_task, result.value, result.coverage) == ((1, None, 1), 1, "2 of 3 tasks")
    assert score(task("binary"), y[:, 1:2], y[:, :1], metric).value is None


def test_constant_calls_have_an_mcc_of_zero():
    assert score(task("binary"), np.array([[0], [1]]), np.ones((2, 1)), "mcc").value == 0


def test_refusals():
    with pytest.raises(SettingsError, match="rmse, mae"):
        score(task("regression"), np.ones((2, 1)), np.ones((2, 1)), "roc_auc")
    with pytest.raises(TrainingError, match="not finite"):
        score(task("binary"), np.array([[0], [1]]), np.array([[0], [np.nan]]))


def test_constant_prediction_is_the_training_rate():
    y = np.array([[0, np.nan], [1, np.nan], [1, np.nan], [np.nan, np.nan]])
    assert constant_prediction(task("binary", 2), y) == pytest.approx([2 / 3, 0.5])
    assert constant_prediction(task("multiclass", classes=3), y[:, :1]) == pytest.approx([1 / 3, 2 / 3, 0])
