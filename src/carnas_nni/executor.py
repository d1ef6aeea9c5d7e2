"""Runs jobs in this process, in several processes, or on a Ray cluster. Importing it does not import torch."""

import logging
import os
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib.externals import loky

from carnas_nni.errors import SettingsError, TrainingError
from carnas_nni.files import write_bytes
from carnas_nni.run_folder import METRICS

Function = Callable[..., Any]


class WorkerLostError(TrainingError):
    """The process of a job died, so the job itself may be sound."""


@dataclass(frozen=True, eq=False)
class Job:
    """One call of `function(shared, folder, *arguments)`.

    Attributes:
        folder: The only place where the job reads or writes files. On Ray the job gets a scratch copy,
            whose files come back when it returns or raises.
    """

    folder: Path
    arguments: tuple[Any, ...] = ()


def _attempt(function: Function, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        return error


class Workers:
    """One worker, which is this process. `start_workers` gives the other kinds."""

    count = 1

    def run(self, function: Function, jobs: Iterable[Job], shared: Any = None) -> Iterator[tuple[Job, Any]]:
        """As `run_jobs`. Exhaust the iterator before the next call."""
        waiting, idle = iter(jobs), list(range(self.count))
        running: dict[Future[Any], tuple[int, Job]] = {}
        while True:
            while idle and (job := next(waiting, None)):
                slot = idle.pop()
                running[self._submit(slot, function, shared, job)] = slot, job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, job = running.pop(future)
                idle.append(slot)
                yield job, self._collect(slot, future, job)

    def _submit(self, slot: int, function: Function, shared: Any, job: Job) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(_attempt(function, shared, job.folder, *job.arguments))
        return future

    def _collect(self, slot: int, future: Future[Any], job: Job) -> Any:
        return future.exception() or future.result()

    def close(self) -> None:
        """End the jobs that are still running."""


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _set_up_process(parent: int, slot: int, preload: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends its workers
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    if gpus := import_module("torch").cuda.device_count():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[slot % gpus] if visible else str(slot % gpus)
    import_module(preload)


class _Processes(Workers):
    """A pool for each worker, because one killed process breaks the whole of its pool."""

    def __init__(self, count: int, preload: str) -> None:
        # loky replaces a worker that has grown by 300 MB, as one does that loads data. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, r"joblib\.externals\.loky")
        self.count, self._preload = count, preload
        self._pools = [self._start(slot) for slot in range(count)]

    def _start(self, slot: int) -> Any:
        share = str(max(loky.cpu_count(only_physical_cores=True) // self.count, 1))
        pool = loky.ProcessPoolExecutor(
            1,
            initializer=_set_up_process,
            initargs=(os.getpid(), slot, self._preload),
            env={"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", share)},
        )
        pool.submit(int)  # a pool starts its process on the first call
        return pool

    def _submit(self, slot: int, function: Function, shared: Any, job: Job) -> Future[Any]:
        call = partial(_attempt, function, shared, job.folder, *job.arguments)
        try:
            return self._pools[slot].submit(call)
        except BrokenExecutor:
            self._pools[slot] = self._start(slot)
            return self._pools[slot].submit(call)

    def _collect(self, slot: int, future: Future[Any], job: Job) -> Any:
        if isinstance(future.exception(), BrokenExecutor):
            return WorkerLostError("The worker's process was killed, perhaps for lack of memory.")
        return super()._collect(slot, future, job)

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(kill_workers=True)


def _pack(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def _unpack(files: dict[str, bytes], folder: Path) -> None:
    for name in sorted(files, key=lambda name: name == METRICS):  # the mark of a finished run comes last
        write_bytes(folder / name, files[name])


def _in_scratch(function: Function, shared: Any, files: dict[str, bytes], arguments: tuple[Any, ...]) -> Any:
    with tempfile.TemporaryDirectory(prefix="carnas-") as scratch:
        _unpack(files, Path(scratch))
        return _attempt(function, shared, Path(scratch), *arguments), _pack(Path(scratch))


class _Ray(Workers):
    """Each job takes one GPU if the cluster has any, and one CPU."""

    def __init__(self, count: int | None, address: str) -> None:
        try:
            self._ray = ray = import_module("ray")
        except ImportError:
            raise SettingsError("--ray needs Ray: pip install 'carnas-nni[ray]'.") from None
        self._ours = not ray.is_initialized()
        try:
            ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError) as error:
            raise SettingsError(f"Cannot join a Ray cluster at {address}: {error}") from error
        resources = ray.cluster_resources()
        self.count = count or int(resources.get("GPU") or resources.get("CPU", 1))
        gpus = int("GPU" in resources)
        self._task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=0, max_calls=0)(_in_scratch)
        self._shared, self._stored = None, None
        self._started: dict[int, Any] = {}

    def _submit(self, slot: int, function: Function, shared: Any, job: Job) -> Future[Any]:
        if shared is not self._shared:
            self._shared, self._stored = shared, self._ray.put(shared)
        self._started[slot] = self._task.remote(function, self._stored, _pack(job.folder), job.arguments)
        return self._started[slot].future()

    def _collect(self, slot: int, future: Future[Any], job: Job) -> Any:
        del self._started[slot]
        if error := future.exception():
            lost = not isinstance(error, self._ray.exceptions.RayTaskError)
            return WorkerLostError(f"Ray lost the worker: {error}") if lost else error
        result, files = future.result()
        for name in _pack(job.folder).keys() - files.keys():
            (job.folder / name).unlink()
        _unpack(files, job.folder)
        return result

    def close(self) -> None:
        for task in self._started.values():
            self._ray.cancel(task, force=True)
        if self._ours:
            self._ray.shutdown()


@contextmanager
def start_workers(workers: int | None = None, ray: str | None = None, preload: str = __name__) -> Iterator[Workers]:
    """Workers for several rounds of jobs, as `run_jobs` describes them.

    Args:
        preload: A module that new processes import at once, while the caller reads its data.
    """
    if workers is not None and workers < 1:
        raise SettingsError(f"workers must be at least 1, got {workers}.")
    if ray is not None:
        started: Workers = _Ray(workers, ray)
    else:
        started = _Processes(workers, preload) if workers and workers > 1 else Workers()
    try:
        yield started
    finally:
        started.close()


def run_jobs(
    function: Function,
    jobs: Iterable[Job],
    *,
    shared: Any = None,
    workers: int | None = None,
    ray: str | None = None,
) -> Iterator[tuple[Job, Any]]:
    """Call `function(shared, job.folder, *job.arguments)` for each job, and yield `(job, result)` as each ends.

    A job that raises has its exception as its result, and one whose process dies has a `WorkerLostError`.
    The others go on. Workers end with the iterator, on Ctrl-C, and when this process is killed. A calling
    script needs no `__main__` guard.

    Args:
        function: A module-level function. Its arguments and result travel between processes.
        jobs: Read one at a time, whenever a worker is free.
        shared: What all jobs need, such as a `Dataset` or a dict of them. A Ray cluster is sent it once.
        workers: How many jobs run at once. One (the default) runs them in this process. More are processes
            that divide the cores, unless OMP_NUM_THREADS is set, and take the GPUs in turn. On Ray the
            default is one for each GPU of the cluster, or else for each CPU.
        ray: The address of a Ray cluster that has this package installed. It needs no shared disk.
    """
    with start_workers(workers, ray) as started:
        yield from started.run(function, jobs, shared)
