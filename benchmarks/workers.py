"""How much faster two workers finish a study than one single-threaded worker. The target is 1.7.

Run it on an idle machine with two cores or more. The times are of the whole command, start-up included.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 1.7


def seconds(workers: int, trials: int, epochs: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        # Without pruning, both studies train for the same number of epochs.
        words = f"tune spmotif-0.9 --trials {trials} --epochs {epochs} --workers {workers} --no-prune"
        command = [str(Path(sys.executable).with_name("carnas")), *words.split(), "--out", out]
        command += ["--set", "spmotif_scale=0.25", "device=cpu"]
        started = time.perf_counter()
        done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=30)
    options = parser.parse_args()
    one, two = (seconds(workers, options.trials, options.epochs) for workers in (1, 2))
    print(f"one worker {one:.0f} s, two workers {two:.0f} s: {one / two:.2f} times as fast (target {TARGET})")
    return int(one / two < TARGET)


if __name__ == "__main__":
    sys.exit(main())
