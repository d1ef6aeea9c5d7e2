"""The `carnas` command: the only code that prints. Commands import their work when they run."""

import logging
import sys
from importlib import import_module

import click

from carnas_nni.errors import CarnasError, nearest

_COMMANDS = ("search", "predict", "explain", "tune", "compare", "experiment", "report")


class _Commands(click.Group):
    """Finds each command in the module of its name, and turns our errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {nearest(cmd_name, _COMMANDS)}")
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except CarnasError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="carnas-nni")
def main() -> None:
    """Causal-aware graph architecture search: each graph gets its own network."""
    log = logging.getLogger("carnas_nni")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False
