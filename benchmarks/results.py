"""The tables of docs/results.md.

    python benchmarks/results.py run [TABLE ...] [--data NAME ...] [--methods M ...] [--seeds N] [--workers N]
    python benchmarks/results.py render

`run` trains the cells of plan.py that have no file in benchmarks/results, and can be stopped at any time.
To regenerate a figure, delete its files and its folder under runs/results.
"""

import argparse
import re
import statistics
from functools import cache
from pathlib import Path
from typing import Any

from plan import TABLES, Table

from carnas_nni.comparison.grid import cell_folder, parse_variants
from carnas_nni.config.sources import data_settings, gather, parse_assignments
from carnas_nni.executor import Job, run_jobs
from carnas_nni.files import read_json, write_json, write_text

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results.md"


def folder(table: Table, data: str, method: str, seed: int) -> Path:
    return cell_folder(ROOT / "runs" / "results", data, f"{method},{table.shared}".strip(",").replace(":", ","), seed)


def result_file(run: Path) -> Path:
    return (ROOT / "benchmarks" / "results").joinpath(*run.parts[-3:-1], f"{run.name}.json")


@cache
def _dataset(name: str, options: Any) -> Any:
    from carnas_nni import load_dataset

    return load_dataset(name, options)


def train(_: None, run: Path, table: Table, data: str, method: str, seed: int) -> dict[str, Any]:
    from carnas_nni.fitting import fit
    from carnas_nni.prepare import settings_for

    shared = gather(**parse_assignments(filter(None, table.shared.split(","))))
    given = parse_variants([method], shared)[0].given | {"seed": seed}
    dataset = _dataset(data, data_settings(given))
    result = fit(
        dataset, settings_for(dataset, given), run, resume=True, test=table.column.startswith("test"), progress=False
    )
    figures = {}
    for part, details in result.metrics["parts"].items():
        figures |= {part: result.metrics[part], f"{part}_edges": details.get("edge_roc_auc")}
        figures |= {
            f"{part}_{key}": details.get(key)
            for key in ("with_mean_architecture", "same_top_operator", "pooled_roc_auc")
        }
    return {
        "data": data,
        "digest": dataset.digest,
        "given": given,
        "metric": result.metric,
        "epochs": int(result.history["epoch"].max()) if len(result.history) else None,
        **{key: value for key, value in figures.items() if value is not None},
    }


def run(arguments: argparse.Namespace) -> None:
    jobs = {
        folder(table, data, method, seed): (table, data, method, seed)
        for table in (TABLES[name] for name in arguments.tables or TABLES)
        for seed in range(min(table.seeds, arguments.seeds))
        for data in table.data
        for method in table.methods
        if data in (arguments.data or table.data) and method in (arguments.methods or table.methods)
    }
    waiting = (Job(path, cell) for path, cell in jobs.items() if not result_file(path).exists())
    for job, result in run_jobs(train, waiting, workers=arguments.workers):
        print(*job.arguments[1:], result, flush=True)
        if not isinstance(result, Exception):
            write_json(result_file(job.folder), result)


def _cell(table: Table, data: str, method: str) -> str:
    files = (result_file(folder(table, data, method, seed)) for seed in range(table.seeds))
    results = [read_json(path) for path in files if path.exists()]
    if not results:
        return "not run"
    scale, digits = (1, 2) if results[0]["metric"] == "mcc" else (100, 1)
    values = [scale * result[table.column] for result in results]
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    epochs = sorted({result["epochs"] for result in results if result["epochs"]})
    trained = f"; {'-'.join(map(str, sorted({epochs[0], epochs[-1]})))} epochs" if epochs else ""
    return f"**{statistics.mean(values):.{digits}f}**{spread} ({', '.join(f'{v:.{digits}f}' for v in values)}{trained})"


def _markdown(table: Table) -> str:
    rows = [[f"`{method}`", *(_cell(table, data, method) for data in table.data)] for method in table.methods]
    if all(cell == "not run" for row in rows for cell in row[1:]):
        return "Not run.\n"
    lines = [["Method", *table.data], ["---"] * (len(table.data) + 1), *rows]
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
