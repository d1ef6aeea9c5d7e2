import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from processes import is_alive, running, wait_for

from carnas_nni.errors import SettingsError
from carnas_nni.executor import Job, WorkerLostError, run_jobs


def test_one_worker_is_this_process_and_reads_jobs_as_it_needs_them(tmp_path):
    events = []

    def jobs():
        for divisor in (2, 0, 5):
            events.append("read")
            yield Job(tmp_path, (divisor,))

    for _, result in run_jobs(lambda shared, folder, divisor: (shared / divisor, os.getpid()), jobs(), shared=10):
        events.append(type(result) if isinstance(result, Exception) else result)
    assert events == ["read", (5, os.getpid()), "read", ZeroDivisionError, "read", (2, os.getpid())]
    with pytest.raises(SettingsError, match="at least 1"):
        next(run_jobs(print, [], workers=0))


def test_a_failed_or_killed_job_leaves_the_others_alone(tmp_path, monkeypatch):
    def work(shared, folder, kind):
        if kind == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "raise":
            raise ValueError(shared)
        return os.getpid(), int(os.environ["OMP_NUM_THREADS"])

    monkeypatch.delenv("OMP_NUM_THREADS")
    jobs = [Job(tmp_path, (kind,)) for kind in ("a", "die", "raise", "b", "c")]
    results = {job.arguments[0]: result for job, result in run_jobs(work, jobs, shared="why", workers=2)}
    assert isinstance(results.pop("die"), WorkerLostError)
    assert repr(results.pop("raise")) == "ValueError('why')"
    assert results.keys() == {"a", "b", "c"}
    for pid, threads in results.values():
        assert not psutil.pid_exists(pid)
        assert 1 <= threads <= max(os.cpu_count() // 2, 1)


def test_a_worker_that_has_grown_is_replaced_without_a_warning_or_a_lost_job(tmp_path, recwarn):
    def work(shared, folder):
        sys.held = b"x" * 320_000_000
        time.sleep(1.1)  # loky looks at a worker's memory at most once a second
        return os.getpid()

    pids = [pid for _, pid in run_jobs(work, [Job(tmp_path) for _ in range(3)], workers=2)]
    assert [type(pid) for pid in set(pids)] == [int] * 3
    assert not [warning for warning in recwarn if "worker" in str(warning.message)]


SCRIPT = """
import os, pathlib, time
from carnas_nni.executor import Job, run_jobs

def work(shared, folder):
    (folder / f"{os.getpid()}.pid").touch()
    time.sleep(3600)

list(run_jobs(work, [Job(pathlib.Path())] * 2, workers=2))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_workers_of_a_script_without_a_guard_end_with_it(tmp_path, how):
    (tmp_path / "script.py").write_text("import signal; signal.signal(2, signal.default_int_handler)" + SCRIPT)
    with running(sys.executable, "script.py", cwd=tmp_path, stderr=subprocess.DEVNULL) as script:
        wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2, script)
        workers = [psutil.Process(int(Path(path).stem)) for path in tmp_path.glob("*.pid")]
        script.send_signal(how)
        assert wait_for(script.poll) == -how
        assert wait_for(lambda: not any(map(is_alive, workers)))
