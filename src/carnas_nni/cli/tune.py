"""`carnas tune`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from carnas_nni.cli.options import ListCommand, given_settings, method_and_seed, setting_options
from carnas_nni.cli.scores import echo_scores

if TYPE_CHECKING:
    from carnas_nni.tuning.results import TuneResult

_STATES = {"COMPLETE": "complete", "PRUNED": "pruned", "FAIL": "failed"}


def echo_study(result: "TuneResult") -> None:
    """Print the best settings, their scores, and where the files are."""
    from carnas_nni.tuning.ledger import BEST, BEST_SETTINGS, show

    states = Counter(_STATES.get(trial.state.name, "unfinished") for trial in result.study.trials)
    click.echo(f"trials: {', '.join(f'{count} {state}' for state, count in states.items())}")
    click.echo(f"best settings (trial {result.study.best_trial.number}): {show(result.best_params)}")
    if result.importances:
        click.echo(f"importances: {', '.join(f'{key} {share:.2f}' for key, share in result.importances.items())}")
    echo_scores(result.metrics)
    click.echo(f"settings: {result.path / BEST_SETTINGS}\nrun: {result.path / BEST}\nreport: {result.page}")


@click.command("tune", cls=ListCommand)
@click.argument("data")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The study's folder.")
@click.option("--trials", required=True, type=int, metavar="N", help="Trials that the study has in the end.")
@click.option("--ranges", metavar="FILE", help="What to vary (default: the method's file in search_spaces/).")
@click.option("--workers", type=int, metavar="N", help="Trials that run at once.")
@click.option("--storage", metavar="URL", help="postgresql://..., to share the study between hosts.")
@click.option("--name", metavar="NAME", help="The study's name in that storage.")
@click.option("--ray", metavar="ADDRESS", help="Run the trials on this Ray cluster.")
@click.option("--prune/--no-prune", default=True, help="Stop trials that fall below the median (default).")
@method_and_seed
@setting_options
def command(data: str, out: Path, config: Path | None, **flags: Any) -> None:
    """Search settings with Optuna, and score the winner.

    By default CARNAS's t, mu, theta1 and theta2 are searched. Run the same command again to go on after an
    interruption.
    """
    from carnas_nni.config.sources import gather
    from carnas_nni.tuning.study import tune

    how = {key: flags.pop(key) for key in ("trials", "ranges", "workers", "storage", "name", "ray", "prune")}
    echo_study(tune(data, out, **how, **gather(config, **given_settings(**flags))))
