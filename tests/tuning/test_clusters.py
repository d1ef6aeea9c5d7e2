import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import optuna
import psutil
import pytest
import sqlalchemy
from processes import BIN, listening_hosts, running, wait_for
from toys import SMALL, write_molecules

from carnas_nni import compare, tune
from carnas_nni.errors import StorageError
from carnas_nni.executor import Job, WorkerLostError, run_jobs


@pytest.fixture
def postgres():
    if not (url := os.environ.get("CARNAS_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: set CARNAS_TEST_POSTGRES, as .ci/postgres.sh does")
    return url


def test_a_worker_finishes_the_trial_of_one_that_was_killed(tmp_path, postgres, caplog):
    table, name, url = write_molecules(tmp_path / "molecules.csv"), uuid.uuid4().hex, sqlalchemy.make_url(postgres)
    fixed = SMALL | {"targets": "size", "epochs": 12}
    options = ["--trials", 3, "--storage", postgres, "--name", name, "--set", *(f"{k}={v}" for k, v in fixed.items())]
    shared = fixed | {"trials": 3, "storage": postgres, "name": name, "progress": False}
    caplog.set_level("DEBUG")
    with (
        ThreadPoolExecutor(1) as thread,
        (tmp_path / "a.log").open("w") as log,
        running(BIN / "carnas", "tune", table, "--out", tmp_path / "a", *options, stdout=log, stderr=log) as first,
    ):
        wait_for(lambda: any(tmp_path.glob("a/trials/0/checkpoints/*.safetensors")), first)
        first.send_signal(signal.SIGSTOP)  # alive and in mid-trial, for as long as the test needs
        second = thread.submit(tune, table, tmp_path / "b", **shared)
        stored = optuna.load_study(
            study_name=name, storage=url.set(drivername="postgresql+psycopg").render_as_string(False)
        )
        wait_for(lambda: second.done() or [t.state.name for t in stored.trials] == ["RUNNING", "COMPLETE", "COMPLETE"])
        assert not second.done() and not (tmp_path / "b" / "trials" / "0").exists()
        first.kill()
        result = second.result()
    assert [trial.state.name for trial in stored.trials] == ["COMPLETE"] * 3
    assert len({trial.params["t"] for trial in stored.trials}) == 3

    # A host that ran no trial has no run to copy, and trains the same winner.
    late = tune(table, tmp_path / "c", **shared)
    assert (late.metrics["valid"], late.metrics["test"]) == (stored.best_value, result.metrics["test"])
    with pytest.raises(StorageError, match="choose another --name"):
        tune(table, tmp_path / "d", **shared | {"epochs": 3})
    with pytest.raises(StorageError, match="password authentication failed") as refusal:
        tune(table, tmp_path / "e", **shared | {"storage": postgres.replace(url.password, url.password + "x")})

    files = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(url.password in text for text in [*files, caplog.text, str(refusal.value), repr(stored.user_attrs)])


HEAD = """
import sys, ray
cluster = ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=10**8, logging_level="ERROR")
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray to loopback
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with its statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    with running(sys.executable, "-c", HEAD, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        assert listening_hosts(psutil.Process(head.pid).children(recursive=True)) <= {"127.0.0.1", "::1"}
        yield address
        head.communicate()


def test_ray_needs_no_shared_disk(tmp_path, cluster):
    def work(shared, folder, kind):
        if kind == "die":
            os._exit(1)
        (folder / "inner").mkdir()
        (folder / "old").rename(folder / "inner" / "new")
        if kind == "raise":
            raise ValueError(shared)
        return folder

    jobs = [Job(tmp_path / kind, (kind,)) for kind in ("die", "raise", "return")]
    for job in jobs:
        job.folder.mkdir()
        (job.folder / "old").write_text(job.folder.name)
    lost, raised, scratch = (result for _, result in run_jobs(work, jobs, shared="why", ray=cluster))
    assert isinstance(lost, WorkerLostError) and repr(raised) == "ValueError('why')"
    assert not scratch.is_relative_to(tmp_path) and not scratch.exists()
    for job in jobs[1:]:
        assert (job.folder / "inner" / "new").read_text() == job.folder.name and not (job.folder / "old").exists()

    table = write_molecules(tmp_path / "molecules.csv")
    fixed = SMALL | {"trials": 11, "targets": "size", "method": "gcn", "epochs": 4, "progress": False}
    there, here = tune(table, tmp_path / "ray", ray=cluster, **fixed), tune(table, tmp_path / "here", **fixed)
    assert "PRUNED" in set(there.trials["state"])
    for ours, theirs in zip(here.study.trials, there.study.trials, strict=True):
        assert (ours.state, ours.intermediate_values) == (theirs.state, theirs.intermediate_values)
    assert (tmp_path / "ray" / "trials" / "0" / "model.safetensors").is_file()
    assert there.metrics["test"] == here.metrics["test"]

    grid = SMALL | {"methods": ["gcn"], "seeds": 2, "targets": "size", "epochs": 1, "progress": False}
    there, here = compare(table, tmp_path / "grid", ray=cluster, **grid), compare(table, tmp_path / "local", **grid)
    assert there.results["test"].notna().all() and there.results["test"].equals(here.results["test"])
