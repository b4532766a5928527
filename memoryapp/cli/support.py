"""What subcommands share. Django loads only once a command runs, which keeps --help quick."""

import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

import click

from memoryapp.errors import Code, Refusal
from memoryapp.home import home_folder
from memoryapp.text import printable, shorten

if TYPE_CHECKING:
    from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound="Model")


def say(text: str, *, err: bool = False, bold: bool | None = None, dim: bool | None = None) -> None:
    """Print text that an agent or a file may have written."""
    encoding = sys.stdout.encoding or "utf-8"
    click.secho(printable(text).encode(encoding, "replace").decode(encoding), err=err, bold=bold, dim=dim)


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def folder_named(path: str) -> str:
    """A path as the user means it in this shell. In team mode it is only text."""
    from django.conf import settings

    return path if settings.TEAM_MODE or path.startswith("~") else str(Path(path).absolute())


def one_with_id(rows: "QuerySet[Row]", start: str, *, noun: str) -> Row:
    digits, found = start.strip().lower().replace("-", ""), []
    if re.fullmatch(r"[0-9a-f]{4,32}", digits):
        found = list(rows.filter(pk__range=(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))))[:2])
    if len(found) == 1:
        return found[0]
    cause = f"More than one {noun} has" if found else f"No {noun} has"
    raise Refusal(
        Code.NOT_FOUND, f"{cause} the id “{shorten(start, 40)}”. Give at least its first 8 characters."
    )


def print_json(value: Any) -> None:
    # Bytes, so that the output is UTF-8 whatever the terminal's encoding is.
    click.echo(json.dumps(value, ensure_ascii=False, indent=2, default=str).encode(errors="replace"))


def load_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise Refusal(Code.INVALID, f"A setting is wrong: {error}") from error
    except OSError as error:
        message = (
            f"Cannot use the home folder {home_folder()}: {error.strerror}. Set MEMORYAPP_HOME to another."
        )
        raise Refusal(Code.UNAVAILABLE, message) from error


@contextmanager
def explaining_database_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # By name, so that a command which never loads Django does not load it here.
        if type(error).__name__ not in ("DatabaseError", "OperationalError"):
            raise
        message = f"The database cannot be used: {str(error).rstrip('.')}. `memoryapp doctor` checks it."
        raise Refusal(Code.UNAVAILABLE, message) from error


def set_up() -> None:
    """Load Django, and make or migrate the database."""
    load_django()
    from memoryapp.cli.migrating import open_home
    from memoryapp.cli.upkeep import expire_without_a_server

    command = click.get_current_context(silent=True)
    name = command.command.name or "command" if command else "hook"
    open_home(name)
    if name not in ("serve", "worker", "open"):
        expire_without_a_server()


def with_memory(command: Callable[..., Any]) -> Callable[..., Any]:
    """Set up, then pass the command the `memory` that it acts on."""

    @click.option("--user", metavar="EMAIL", help="In team mode: whose memory.")
    @click.option("--tenant", metavar="SLUG", help="In team mode: which of their tenants.")
    @functools.wraps(command)
    def run(*args: Any, user: str | None, tenant: str | None, **options: Any) -> Any:
        set_up()
        from memoryapp.accounts.people import chosen_memory

        return command(*args, memory=chosen_memory(user=user, tenant=tenant), **options)

    return run
