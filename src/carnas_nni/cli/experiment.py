"""`carnas experiment`."""

from pathlib import Path

import click

from carnas_nni.cli.tune import echo_study


@click.command("experiment")
@click.argument("config", type=click.Path(path_type=Path), metavar="CONFIG.yml")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Of NNI's page (default: 8080 if free).")
@click.option("--resume", metavar="ID", help="Go on with this stopped experiment, or only score its winner.")
def command(config: Path, port: int | None, resume: str | None) -> None:
    """Run an NNI experiment to its end, and score the winner.

    CONFIG.yml is what `nnictl create --config` takes. NNI's page can only be reached from this machine.
    """
    from carnas_nni.tuning.experiment import BestJob, run_experiment
    from carnas_nni.tuning.ledger import show

    result = run_experiment(config, port, resume)
    if isinstance(result, BestJob):
        click.echo(f"best settings: {show(result.parameters)}\nscore: {result.score:.4f}")
    else:
        echo_study(result)
