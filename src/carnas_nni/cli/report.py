"""`carnas report`."""

from pathlib import Path

import click


@click.command("report")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Write one HTML page for a run, a study or a comparison."""
    from carnas_nni.reporting import report

    click.echo(f"report: {report(folder)}")
