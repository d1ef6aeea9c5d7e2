"""`carnas compare`."""

from pathlib import Path
from typing import Any

import click

from carnas_nni.cli.options import ListCommand, given_settings, setting_options


@click.command("compare", cls=ListCommand)
@click.argument("data", nargs=-1, required=True)
@click.option("--methods", multiple=True, required=True, metavar="M ...", help="Such as carnas gin carnas:theta1=0.")
@click.option("--seeds", type=int, default=3, show_default=True, metavar="N", help="Run seeds 0 to N-1.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The comparison's folder.")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Cells that run at once.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
@setting_options
def command(
    data: tuple[str, ...],
    methods: tuple[str, ...],
    seeds: int,
    out: Path,
    workers: int | None,
    ray: str | None,
    config: Path | None,
    **flags: Any,
) -> None:
    """Compare methods on the same data, backbone and budget.

    Run it again to go on, or to add methods or seeds. The status is 1 if any cell has no result.
    """
    from carnas_nni.comparison.grid import parse_variants
    from carnas_nni.config.sources import gather

    given = gather(config, **given_settings(**flags))
    parse_variants(methods, given)  # refuses a mistake before the slow imports

    from carnas_nni.comparison.compare import compare

    result = compare(data, out, methods=methods, seeds=seeds, workers=workers, ray=ray, **given)
    click.echo(f"{result.table}\nresults: {out / 'results.csv'}\nreport: {out / 'report.html'}")
    failed = result.results["error"][result.results["error"] != ""]
    if len(failed):
        raise click.ClickException(f"{len(failed)} of {len(result.results)} cells have no result. {failed.iloc[0]}")
