"""Helpers for tests that start other processes."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent


def wait_for(condition, process=None):
    """The first true value of `condition()`. The limit only ends a test that hangs."""
    limit = time.monotonic() + 900
    while not (value := condition()):
        assert process is None or process.poll() is None, "the process ended too early"
        assert time.monotonic() < limit, "gave up waiting"
        time.sleep(0.2 if process is None else 0.02)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening_hosts(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            hosts |= {c.laddr.ip.removeprefix("::ffff:") for c in process.net_connections() if c.status == "LISTEN"}
    return hosts


@contextmanager
def running(*command, **options):
    """A process that is killed, with its descendants, at the end of the block."""
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
