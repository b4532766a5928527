"""The memoryapp command. Each module in `commands` is a subcommand, loaded only when it is wanted."""

import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from memoryapp.cli import commands
from memoryapp.cli.support import explaining_faults, print_json
from memoryapp.clients.program import with_command
from memoryapp.errors import Refusal
from memoryapp.text import one_line

MODULES = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        command: click.Command = import_module(f"{commands.__name__}.{MODULES[cmd_name]}").command
        command.name = cmd_name
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["json"] = "--json" in args
        return super().parse_args(ctx, with_command(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with explaining_faults():
                return super().invoke(ctx)
        except Refusal as refusal:
            if ctx.meta["json"]:
                print_json({"error": {"code": refusal.code, "message": refusal.message}})
            click.echo(one_line(refusal.message), err=True)
            sys.exit(1)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            click.echo(one_line(error.format_message()), err=True)
            sys.exit(error.exit_code)


# Without colour, since only `terminal.show` may style a text.
@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "color": False},
)
@click.version_option(package_name="memoryapp")
def memoryapp() -> None:
    """A memory for AI agents that you control. With no command, it starts the server."""
