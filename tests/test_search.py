import json
import resource
import signal
import subprocess
import sys
import time
from typing import get_args

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from filelock import FileLock
from sklearn.metrics import roc_auc_score
from toys import KINDS, SMALL, THREE, random_graph, tiny_motifs, write_molecules

from carnas_nni import CarnasError, load, load_dataset, search
from carnas_nni.cli import main
from carnas_nni.config.settings import Method
from carnas_nni.config.sources import gather
from carnas_nni.fitting import fit
from carnas_nni.prepare import settings_for
from carnas_nni.schema import Schema

QUICK = SMALL | {"epochs": 2, "batch_size": 16, "trees": 20, "samples": 2}
FLAGS = ["--set", *(f"{key}={value}" for key, value in QUICK.items())]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_molecules(tmp_path_factory.mktemp("table") / "molecules.csv")


@pytest.fixture(scope="module")
def molecules(table):
    return load_dataset(table, targets=["active"])


def train(data, out=None, on_epoch=None, resume=False, **settings):
    chosen = settings_for(data, gather(**QUICK | settings))
    return fit(data, chosen, out, on_epoch=on_epoch, resume=resume, progress=False)


def weights(result):
    return [member.network.state_dict() for member in result.model.members]


def assert_identical(a, b):
    torch.testing.assert_close(weights(a), weights(b), rtol=0, atol=0)
    assert (a.valid, a.test) == (b.valid, b.test)
    assert a.history["loss"].tolist() == pytest.approx(b.history["loss"].tolist(), rel=1e-12)


@pytest.mark.parametrize("method", [name for part in get_args(Method) for name in get_args(part) or [part]])
def test_every_method_reloads_with_the_score_that_it_reported(molecules, tmp_path, method):
    train(molecules, tmp_path, method=method)
    metrics, model = json.loads((tmp_path / "metrics.json").read_text()), load(tmp_path)
    for part in ("valid", "test"):
        graphs = molecules.part(part)
        pred = model.infer(graphs, molecules.part_smiles(part)).mean
        assert metrics[part] == pytest.approx(roc_auc_score(graphs.y, pred), abs=1e-9)
    assert metrics["metric"] == "roc_auc" and (method == "forest" or metrics["cpu_seconds_per_epoch"] > 0)


def test_one_seed_gives_one_result_and_leaves_the_callers_random_state_alone(molecules):
    state = torch.get_rng_state()
    first, second, other = (train(molecules, seed=seed) for seed in (3, 3, 4))
    assert_identical(first, second)
    assert first.history["loss"].tolist() != other.history["loss"].tolist()
    assert torch.equal(state, torch.get_rng_state())


def test_the_scorer_learns_to_rank_motif_edges_above_chance():
    data = load_dataset("spmotif-0.9", spmotif_scale=0.1)
    learned, frozen = (
        search(data, epochs=3, batch_size=32, progress=False, freeze_scorer=freeze).metrics["parts"]["test"][
            "edge_roc_auc"
        ]
        for freeze in (False, True)
    )
    assert learned > 0.6 and learned > frozen


def test_regression_is_learned_in_the_users_units(table):
    result = search(table, targets="size", split="random", epochs=40, progress=False, batch_size=8, width=32)
    graphs = load_dataset(table, targets="size").graphs
    error = result.model.infer(graphs).mean - graphs.y.numpy()
    assert result.metric == "rmse" and np.abs(error).mean() < 0.35 * graphs.y.std()


def test_an_ensemble_with_a_forest_is_their_mean_and_is_named_so(molecules, tmp_path):
    result = train(molecules, tmp_path, ensemble=3, fingerprints=True)
    model, graphs, smiles = result.model, molecules.part("test"), molecules.part_smiles("test")
    each = np.array([member.network(graphs.batch()).sigmoid().detach().numpy() for member in model.members])
    found = model.infer(graphs, smiles)
    np.testing.assert_allclose(found.mean, (each.mean(0) + model.forest.predict(smiles)) / 2, atol=1e-6)
    np.testing.assert_allclose(found.spread, each.std(0, ddof=1) / 2, atol=1e-6)
    assert found.spread.min() > 0 and result.metrics["method"] == "carnas x3 + forest"


def test_best_and_patience_keep_the_best_epoch_and_stop(table):
    data = load_dataset(table, targets="size")
    result = train(data, select="best", patience=2, epochs=60, lr=0.1, schedule="constant")
    scores = result.history["valid"]
    assert len(scores) == scores.idxmin() + 3 < 60 and result.valid == pytest.approx(scores.min(), rel=1e-5)


def test_average_keeps_the_mean_of_the_second_half(molecules):
    steady = {"method": "gin", "schedule": "constant"}
    third, fourth = (weights(train(molecules, epochs=n, select="last", **steady))[0] for n in (3, 4))
    mean, key = weights(train(molecules, epochs=4, select="average", **steady))[0], "net.head.1.weight"
    torch.testing.assert_close(mean[key], (third[key] + fourth[key]) / 2)


@pytest.mark.parametrize("method", ["carnas", "darts", "ciga-v2"])
@pytest.mark.parametrize(("graphs", "batch_size"), [(4, 1), (4, 1000), (12, 5)])
def test_any_batch_size_and_a_few_graphs_train(method, graphs, batch_size):
    torch.manual_seed(0)
    schema = Schema(nodes=KINDS["floats"], edges=KINDS["none"], task=THREE)
    data = [random_graph(schema, nodes=1 + k % 3).update({"y": torch.tensor([k % 2])}) for k in range(graphs)]
    result = train(load_dataset(data, metric="accuracy"), method=method, batch_size=batch_size)
    assert np.isfinite(result.history["loss"]).all() and result.test is not None


def test_a_loss_that_is_not_finite_stops_the_run_and_is_named(molecules, tmp_path):
    with pytest.raises(CarnasError, match=r"loss term '\w+' became (nan|inf) in step \d of epoch 1"):
        train(molecules, tmp_path, lr=1e30)
    assert train(molecules, tmp_path, resume=True).valid >= 0  # nothing was kept, so the folder takes other settings


def stop_after(epochs):
    seen = []

    def stop(record):
        seen.append(record)
        if len(seen) > epochs:
            raise KeyboardInterrupt

    return stop


@pytest.mark.parametrize(
    ("settings", "epochs"),
    [
        ({"epochs": 4, "select": "average", "dropout": 0.2, "norm": "batch"}, 3),
        ({"method": "darts"}, 1),
        ({"method": "darts"}, 2),
        ({"method": "random"}, 3),
        ({"method": "gsat", "ensemble": 2, "select": "best"}, 3),
    ],
)
def test_ctrl_c_and_resume_end_as_a_run_that_never_stopped(molecules, tmp_path, settings, epochs):
    with pytest.raises(KeyboardInterrupt):
        train(molecules, tmp_path, stop_after(epochs), **settings)
    with pytest.raises(CarnasError, match="unfinished run"):
        train(molecules, tmp_path, **settings)
    rest = []
    resumed = train(molecules, tmp_path, rest.append, resume=True, **settings)
    assert_identical(resumed, train(molecules, **settings))
    assert len(rest) == len(resumed.history) - epochs and not (tmp_path / "checkpoints").exists()


def test_sigkill_and_resume_end_as_a_run_that_never_stopped(table, molecules, tmp_path):
    arguments = ["search", str(table), "--targets", "active", "--out", str(tmp_path), *FLAGS, "--epochs", "30"]
    process = subprocess.Popen([sys.executable, "-c", "from carnas_nni.cli import main; main()", *arguments])
    while process.poll() is None and not list(tmp_path.glob("checkpoints/*.safetensors")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL and not (tmp_path / "metrics.json").exists()
    assert CliRunner().invoke(main, [*arguments, "--resume"]).exit_code == 0
    straight = train(molecules, epochs=30)
    torch.testing.assert_close(load(tmp_path).members[0].network.state_dict(), weights(straight)[0], rtol=0, atol=0)


def test_a_full_disk_leaves_the_last_checkpoint_whole(molecules, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_up(record):
        if record["epoch"] == 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))

    try:
        with pytest.raises(CarnasError, match=r"Cannot write .*0-search\.safetensors"):
            train(molecules, tmp_path, fill_up)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["0-search.safetensors"]
    assert_identical(train(molecules, tmp_path, resume=True), train(molecules))


def test_a_folder_is_not_overwritten_shared_or_resumed_with_other_settings_or_data(table, molecules, tmp_path):
    train(molecules, tmp_path)
    before = (tmp_path / "model.safetensors").read_bytes()
    with pytest.raises(CarnasError, match="finished run"):
        search(molecules, tmp_path)
    with pytest.raises(CarnasError, match="started with epochs=2, not 3"):
        train(molecules, tmp_path, resume=True, epochs=3)
    with pytest.raises(CarnasError, match="other data"):
        train(load_dataset(table, targets="size"), tmp_path, resume=True)
    with FileLock(tmp_path / ".lock"), pytest.raises(CarnasError, match="Another process"):
        search(molecules, tmp_path, overwrite=True)
    assert (tmp_path / "model.safetensors").read_bytes() == before
    search(molecules, tmp_path, overwrite=True, progress=False, seed=1, **QUICK)
    assert (tmp_path / "model.safetensors").read_bytes() != before


def test_a_method_that_does_not_fit_is_refused_before_training(table, tmp_path):
    with pytest.raises(CarnasError, match="ciga-v2 needs class labels"):
        search(table, tmp_path / "run", targets="size", method="ciga-v2")
    with pytest.raises(CarnasError, match="needs molecules"):
        search(tiny_motifs(), tmp_path / "run", fingerprints=True)
    with pytest.raises(CarnasError, match="already read and split"):
        search(tiny_motifs(), tmp_path / "run", split="size")
    assert not (tmp_path / "run").exists()


def test_sider_is_scored_by_task_and_the_pooled_figure_stands_beside_the_constants(public_data, tmp_path):
    result = CliRunner().invoke(main, ["search", "ogbg-molsider", "--out", str(tmp_path), *FLAGS, "batch_size=256"])
    assert "mean of 27 of 27 tasks" in result.stdout and "a constant gets 0.5000" in result.stdout
    test = json.loads((tmp_path / "metrics.json").read_text())["parts"]["test"]
    assert test["pooled_roc_auc"]["constant"] == pytest.approx(0.8275, abs=1e-4)
