"""How fast `predict` is beside OGB's `smiles2graph`, and whether its memory grows with the input.

    python benchmarks/predict.py [--run RUN] [--only speed|memory]

The molecules are those of ogbg-molhiv; for memory its small ones, repeated. Without `--run`, the model has the default
settings and one epoch on ogbg-molbace. Speed is CPU time on one thread, in alternating rounds so that other
load on the machine weighs on both sides alike.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import carnas_nni
from carnas_nni.data.molecules import featurise, is_smiles
from carnas_nni.schema import Featuriser

CARNAS = (sys.executable, "-c", "from carnas_nni.cli import main; main()")
# A child inherits its parent's peak on Linux, so a small process in between does the measuring.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_table(path: Path, smiles: Sequence[str], rows: int) -> Path:
    with path.open("w") as file:
        file.write("id,smiles\n")
        file.writelines(f"{row},{text}\n" for row, text in enumerate(islice(cycle(smiles), rows)))
    return path


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(run: Path, smiles: Sequence[str], folder: Path, rounds: int = 5) -> None:
    sys.modules.setdefault("outdated", None)  # Keeps ogb from looking for a newer version of itself.
    from ogb.utils.mol import smiles2graph

    model, table = carnas_nni.load(run), write_table(folder / "speed.csv", smiles, len(smiles))
    jobs = {
        "smiles2graph": lambda: [smiles2graph(text) and None for text in smiles],
        "featurise": lambda: featurise(smiles, Featuriser()),
        "predict": lambda: carnas_nni.predict(model, table, folder / "out.csv"),
    }
    times = [{name: cpu_seconds(job) for name, job in jobs.items()} for _ in range(rounds)]
    for name in jobs:
        each = statistics.median(taken[name] for taken in times) / len(smiles)
        ratio = statistics.median(taken[name] / taken["smiles2graph"] for taken in times)
        print(f"{name:13} {each * 1e3:.3f} ms a molecule, {ratio:.2f} times smiles2graph")


def memory(run: Path, smiles: Sequence[str], folder: Path) -> None:
    peaks = []
    for rows in (20_000, 200_000):
        command = [*CARNAS, "predict", run, write_table(folder / "big.csv", smiles, rows), "--out", folder / "out.csv"]
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *command]))
        peaks.append(peak / (2**20 if sys.platform == "darwin" else 2**10))
        print(f"{rows:7,} rows: peak {peaks[-1]:.0f} MiB, {peaks[-1] / peaks[0]:.2f} times the first")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="a run trained on molecules")
    parser.add_argument("--only", choices=("speed", "memory"))
    args = parser.parse_args()
    smiles = carnas_nni.load_dataset("ogbg-molhiv").smiles
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = args.run or folder / "run"
        if not args.run:
            carnas_nni.search("ogbg-molbace", run, epochs=1, progress=False)
        if args.only != "memory":
            speed(run, list(filter(is_smiles, smiles[::16])), folder)
        if args.only != "speed":
            memory(run, [text for text in smiles if len(text) <= 24], folder)


if __name__ == "__main__":
    main()
