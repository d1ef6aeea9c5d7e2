"""`carnas predict`."""

from pathlib import Path

import click


@click.command("predict")
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("data", metavar="INPUT")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="FILE.csv", help="Where to write.")
@click.option("--workers", type=click.IntRange(min=1), default=1, metavar="N", help="Processes to use (default 1).")
@click.option("--smiles-column", metavar="COLUMN", help="SMILES column, if its name does not tell.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="encoding=NAME or sheet=NAME.")
def command(run: Path, data: str, out: Path, workers: int, smiles_column: str | None, assignments: tuple[str]) -> None:
    """Predict each row of INPUT with the model in RUN.

    INPUT is a table of SMILES (CSV, TSV, xlsx, .smi), a named set or a TU folder.
    """
    from carnas_nni.cli.options import given_settings
    from carnas_nni.config.data import DataSettings
    from carnas_nni.config.sources import check

    options = check(given_settings(assignments, smiles_column=smiles_column), DataSettings.model_fields)

    from carnas_nni._load import load
    from carnas_nni._predict import predict

    model = load(run)
    written = predict(model, data, out, workers=workers, progress=True, **options)
    click.echo(f"model: {model.label}")
    task = model.schema.task
    for name, classes in zip(task.names, task.classes if task.kind == "binary" else (), strict=False):
        if classes != ("0", "1"):
            click.echo(f"pred_{name}: the probability of {classes[1]!r}")
    click.echo(f"rows: {written.rows:,} ({written.errors:,} with an error, {written.warnings:,} with a warning)")
    click.echo(f"predictions: {written.path}")
