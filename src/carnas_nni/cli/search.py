"""`carnas search`."""

from pathlib import Path
from typing import Any

import click

from carnas_nni.cli.options import ListCommand, given_settings, method_and_seed, setting_options
from carnas_nni.cli.scores import echo_scores


@click.command("search", cls=ListCommand)
@click.argument("data")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="RUN", help="The run's folder.")
@method_and_seed
@setting_options
@click.option("--resume", is_flag=True, help="Go on with the run in RUN.")
@click.option("--overwrite", is_flag=True, help="Replace the run in RUN.")
def command(data: str, out: Path, config: Path | None, resume: bool, overwrite: bool, **flags: Any) -> None:
    """Train a model and score it.

    DATA is a name (ogbg-molsider, spmotif-0.9, NCI1) or the path of a file.
    """
    from carnas_nni.config.sources import gather

    given = gather(config, **given_settings(**flags))  # refuses a mistake before the slow imports

    from carnas_nni._search import search
    from carnas_nni.reporting import PAGE

    result = search(data, out, resume=resume, overwrite=overwrite, **given)
    echo_scores(result.metrics)
    click.echo(f"run: {out}\nreport: {out / PAGE}")
