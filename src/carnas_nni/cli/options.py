"""Options that the training commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class ListCommand(click.Command):
    """A command whose repeatable options also take several values at once: `--targets a b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {name for p in self.params if isinstance(p, click.Option) and p.multiple for name in p.opts}
        spread: list[str] = []
        current = None
        for word in args:
            if word.startswith("-"):
                current = word if word in lists else None
            elif current and spread[-1] != current and (current != "--set" or "=" in word):
                spread.append(current)
            elif current and spread[-1] != current:
                current = None
            spread.append(word)
        return super().parse_args(ctx, spread)


def _stack(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


method_and_seed = _stack(
    click.option("--method", metavar="M", help="carnas (default), darts, ciga-v2, gin, forest, ..."),
    click.option("--seed", type=int, help="Seed of the weights and the batches (default 0)."),
)

setting_options = _stack(
    click.option("--epochs", type=int, help="Training epochs."),
    click.option("--targets", multiple=True, metavar="COLUMN ...", help="Label columns of a table."),
    click.option("--smiles-column", metavar="COLUMN", help="SMILES column, if its name does not tell."),
    click.option("--task", metavar="KIND", help="binary, multiclass or regression (default: inferred)."),
    click.option("--metric", metavar="M", help="roc_auc, average_precision, accuracy, mcc, rmse or mae."),
    click.option("--split", metavar="S", help="scaffold, size, random, or the name of a column."),
    click.option("--skip-invalid", is_flag=True, default=None, help="Leave out rows that cannot be read."),
    click.option("--ensemble", type=int, metavar="N", help="Train N seeds and average them."),
    click.option("--fingerprints", is_flag=True, default=None, help="Combine with a Morgan-count forest."),
    click.option("--preset", metavar="P", help="default, paper or ciga."),
    click.option("--config", type=click.Path(path_type=Path), help="A YAML file of settings."),
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE ...", help="Any setting."),
)


def given_settings(assignments: tuple[str, ...] = (), **flags: Any) -> dict[str, Any]:
    """The flags that were given and the `--set` pairs, as keywords for `search` and its kin."""
    from carnas_nni.config.sources import parse_assignments

    given = {key: value for key, value in flags.items() if value is not None and value != ()}
    return parse_assignments(assignments) | given
