"""`carnas explain`."""

from pathlib import Path
from typing import Any

import click

from carnas_nni.cli.options import given_settings


@click.command("explain")
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("data", metavar="INPUT")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Output folder.")
@click.option("--target", metavar="NAME", help="Group the graphs by this target (default: the first).")
@click.option(
    "--pictures", type=click.IntRange(0), default=48, metavar="N", help="Draw the first N graphs (default 48)."
)
@click.option("--smiles-column", metavar="COLUMN", help="SMILES column, if its name does not tell.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A data setting, as sheet=2.")
def command(run: Path, data: str, out: Path, target: str | None, pictures: int, **flags: Any) -> None:
    """Show each graph's causal subgraph and architecture.

    INPUT is a table of SMILES, a TU folder or the name of a set.
    """
    from carnas_nni._explain import explain
    from carnas_nni.config.sources import data_settings

    options = given_settings(**flags)
    data_settings({}, **options)  # refuses keys that are not about the data, such as `out`
    found = explain(run, data, out, target=target, pictures=pictures, progress=True, **options)
    click.echo(f"{found.label}: explained {found.explained:,} of {found.explained + found.unreadable:,} rows")
    if found.unreadable:
        click.echo(f"{found.unreadable:,} could not be read: see the column error of {out / 'rows.csv'}")
    click.echo(f"tables: {out}\npage: {found.page}")
