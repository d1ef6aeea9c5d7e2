"""The tables of docs/results.md.

    python benchmarks/results.py run [TABLE ...] [--data NAME ...] [--methods M ...] [--seeds N] [--workers N]
    python benchmarks/results.py render

`run` trains the cells of plan.py that have no file in benchmarks/results, and can be stopped at any time.
To regenerate a figure, delete its files and its folder under runs/results.
"""

import argparse
import re
import statistics
from itertools import product, takewhile
from pathlib import Path
from typing import Any

from cells import Cell
from plan import TABLES, Table

from carnas_nni.executor import Job, run_jobs
from carnas_nni.files import read_json, write_json, write_text

ROOT = Path(__file__).parents[1]
PAGE, RUNS, RESULTS = ROOT / "docs" / "results.md", ROOT / "runs" / "results", ROOT / "benchmarks" / "results"


def cells_of(table: Table) -> list[Cell]:
    """Seed by seed, so that a run that is stopped has whole seeds."""
    grid = product(range(table.seeds), table.data, table.methods)
    return [Cell(data, method, seed, table.shared) for seed, data, method in grid]


def result_file(cell: Cell) -> Path:
    *_, data, method, seed = cell.folder(RUNS).parts
    return RESULTS / data / method / f"{seed}.json"


def _measure(_: None, folder: Path, cell: Cell, test: bool) -> dict[str, Any]:
    return cell.measure(RUNS, test)


def run(arguments: argparse.Namespace) -> None:
    cells = {
        cell: table.reads_test
        for table in (TABLES[name] for name in arguments.tables or TABLES)
        for cell in cells_of(table)
        if cell.seed < arguments.seeds
        and cell.data in (arguments.data or table.data)
        and cell.method in (arguments.methods or table.methods)
    }
    failures = 0
    for combined in (False, True):  # A combination is made of other cells, so it waits for them.
        waiting = (
            Job(cell.folder(RUNS), (cell, test))
            for cell, test in cells.items()
            if ("fingerprints" in cell.method) == combined and not result_file(cell).exists()
        )
        for job, result in run_jobs(_measure, waiting, workers=arguments.workers):
            cell, failed = job.arguments[0], isinstance(result, Exception)
            print(cell, repr(result) if failed else f"valid {result['valid']:.3f}", flush=True)
            failures += failed
            if not failed:
                write_json(result_file(cell), result)
    if failures:
        raise SystemExit(f"{failures} cells failed.")


def _results(table: Table, data: str, method: str) -> list[dict[str, Any]]:
    """By seed, up to the first that has not been run."""
    files = (result_file(Cell(data, method, seed, table.shared)) for seed in range(table.seeds))
    return [read_json(path) for path in takewhile(Path.exists, files)]


def _entry(results: list[dict[str, Any]], column: str) -> str:
    if not results:
        return "not run"
    raw = results[0]["metric"] in ("mcc", "rmse") and not column.endswith("roc_auc")
    scale, digits = (1, 2) if raw else (100, 1)
    values = [scale * result[column] for result in results]
    mean = f"**{statistics.mean(values):z.{digits}f}**"
    if len(values) == 1:
        return f"{mean} (one seed)"
    return f"{mean} ± {statistics.stdev(values):.{digits}f} ({', '.join(f'{v:z.{digits}f}' for v in values)})"


def _row(table: Table, method: str) -> list[str]:
    by_data = [_results(table, data, method) for data in table.data]
    epochs = {result["epochs"] for results in by_data for result in results} - {None}
    span = "-".join(map(str, sorted({min(epochs), max(epochs)}))) if epochs else ""
    return [f"`{method}`", *(_entry(results, column) for results in by_data for column in table.columns), span]


def _markdown(table: Table) -> str:
    titles = [data if len(table.columns) == 1 else f"{data}, `{c}`" for data in table.data for c in table.columns]
    rows = [_row(table, method) for method in table.methods]
    lines = [["Method", *titles, "Epochs"], ["---"] * (len(titles) + 2), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def rendered() -> str:
    """The page, with the table of that name between each `<!-- name -->` and `<!-- end -->`."""
    marked = re.compile(r"(<!-- (?!end )([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: f"{found[1]}{_markdown(TABLES[found[2]])}{found[3]}", PAGE.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["run", "render"])
    parser.add_argument("tables", nargs="*", help=", ".join(TABLES))
    parser.add_argument("--data", nargs="+")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--seeds", type=int, default=5, help="at most this many")
    parser.add_argument("--workers", type=int)
    parsed = parser.parse_args()
    run(parsed) if parsed.action == "run" else write_text(PAGE, rendered())
