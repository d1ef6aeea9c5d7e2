"""CPU time and memory of an epoch, on one thread: python benchmarks/speed.py [epoch] [scaling]

`epoch` alternates between the yardstick and the searches on SIDER, and gives each as a ratio to the yardstick
of the same round. `scaling` measures HIV, batches of DD's largest graphs, and `carnas --help`.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd
import torch
from stock import with_stock_layers
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from yardstick import Yardstick, data_list

from carnas_nni import load_dataset
from carnas_nni.data.dataset import Dataset
from carnas_nni.methods import build_network
from carnas_nni.nas.host import keep_freed_memory
from carnas_nni.nn.network import Clock
from carnas_nni.prepare import settings_for

CARNAS = str(Path(sys.executable).with_name("carnas"))
# A fresh parent, so that the peak it reports for its child owes nothing to this process.
PEAK_OF = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); " \
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"  # fmt: skip


class Search(NamedTuple):
    training: float
    whole_epoch: float
    peak_gib: float


def search(data: str, method: str, epochs: int) -> Search:
    """Run `carnas search` with the preset `paper`. Times are the median epoch's."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--method", method, "--epochs", str(epochs), "--preset", "paper", "--set", "device=cpu"]
        peak = subprocess.check_output([sys.executable, "-c", PEAK_OF, CARNAS, "search", data, "--out", out, *options])
        training = json.loads(Path(out, "metrics.json").read_text())["cpu_seconds_per_epoch"]
        history = pd.read_csv(Path(out, "history.csv")).query("stage == 'search'")
    return Search(training, history["cpu_elapsed"].diff().median(), int(peak) / 2**20)


def epoch_timer(
    model: torch.nn.Module, loss: Callable[[Data], torch.Tensor], loader: DataLoader
) -> Callable[[], float]:
    optimizer = torch.optim.Adam(model.parameters())

    def epoch() -> float:
        started = time.process_time()
        for batch in loader:
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
        return time.process_time() - started

    return epoch


def time_epochs(sider: Dataset, rounds: int) -> None:
    graphs, settings = data_list(sider.part("train")), settings_for(sider, {"preset": "paper"})
    plain, stock = Yardstick(27), with_stock_layers(build_network(sider.schema, settings), edges=True)
    bce = torch.nn.functional.binary_cross_entropy_with_logits
    yardstick = epoch_timer(plain, lambda b: bce(plain(b), b.y), DataLoader(graphs, 32, shuffle=True))
    loader = DataLoader(graphs, settings.batch_size, shuffle=True)
    stock_epoch = epoch_timer(stock, lambda b: stock.losses(b, Clock(0, 1))["loss"], loader)
    rows, peaks = [], []
    for _ in range(rounds):
        unit, ours = yardstick(), search(sider.name, "carnas", 5)
        peaks.append(ours.peak_gib)
        rows.append(
            {
                "yardstick": unit,
                "CARNAS": ours.training,
                "CARNAS with validation and checkpoint": ours.whole_epoch,
                "CARNAS on stock PyG layers": stock_epoch(),
                "DARTS": search(sider.name, "darts", 3).training,
            }
        )
    seconds = pd.DataFrame(rows)
    ratios = seconds.div(seconds["yardstick"], axis=0)
    table = {"CPU s": seconds.median(), "yardsticks": ratios.median(), "lowest": ratios.min(), "highest": ratios.max()}
    print(pd.DataFrame(table).round(3).to_string(), f"\npeak memory on SIDER: {max(peaks):.2f} GiB", flush=True)


def _step_cost(copies: int) -> tuple[int, float, float]:
    """Edges, CPU seconds and added memory of a step on `copies` of DD's two largest graphs."""
    keep_freed_memory()
    dd = load_dataset("DD")
    shape = {"width": 128, "degrees": 0, "head_width": 0, "readout_layers": "last", "gate_noise": 0}
    network = build_network(dd.schema, settings_for(dd, shape))
    batch = dd.graphs.subset(dd.graphs.node_counts.topk(2).indices.repeat(copies)).batch()
    before, times = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize(), []
    for _ in range(4):
        started = time.process_time()
        network.losses(batch, Clock(0, 1))["loss"].backward()
        times.append(time.process_time() - started)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return batch.num_edges, median(times[1:]), peak - before


def time_scaling(sider: Dataset) -> None:
    per_node = {}
    for dataset, epochs in ((sider, 5), (load_dataset("ogbg-molhiv"), 2)):
        found = search(dataset.name, "carnas", epochs)
        per_node[dataset.name] = found.training / len(dataset.part("train").x)
        print(
            f"{dataset.name}: {per_node[dataset.name] * 1e6:.1f} us a node, peak {found.peak_gib:.2f} GiB", flush=True
        )
    print(f"time per node, HIV over SIDER: {per_node['ogbg-molhiv'] / per_node[sider.name]:.2f}")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for edges, seconds, memory in pool.map(_step_cost, (1, 2, 4, 8)):
            print(f"DD, {edges} edges a batch: {seconds / edges * 1e6:.1f} us and {memory / edges:.0f} bytes an edge")
    helps = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([CARNAS, "--help"], check=True, capture_output=True)
        helps.append(time.perf_counter() - started)
    print(f"carnas --help: {median(helps):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["epoch", "scaling"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments, data = parser.parse_args(), load_dataset("ogbg-molsider")
    keep_freed_memory()  # a search does this for itself, so the yardstick gets it too
    if "epoch" in arguments.parts:
        time_epochs(data, arguments.rounds)
    if "scaling" in arguments.parts:
        time_scaling(data)
