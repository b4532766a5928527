"""What subcommands share. Django loads only once a command runs, which keeps --help quick."""

import atexit
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memoryapp.cli.terminal import show
from memoryapp.errors import Code, Refusal
from memoryapp.home import home_folder
from memoryapp.text import id_range, shorten

if TYPE_CHECKING:
    from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound="Model")


def say(text: str, *, err: bool = False, bold: bool | None = None, dim: bool | None = None) -> None:
    """Print text that an agent or a file may have written."""
    show((text, {"bold": bold, "dim": dim}), err=err)


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def folder_named(path: str) -> str:
    """A path as the user means it in this shell. In team mode it is only text."""
    from django.conf import settings

    return path if settings.TEAM_MODE or path.startswith("~") else str(Path(path).absolute())


def one_with_id(rows: "QuerySet[Row]", start: str, *, noun: str) -> Row:
    digits, found = start.strip().lower().replace("-", ""), []
    if re.fullmatch(r"[0-9a-f]{4,32}", digits):
        found = list(rows.filter(pk__range=id_range(digits))[:2])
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
def explaining_faults() -> Iterator[None]:
    try:
        yield
    except (Refusal, click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
        raise
    except Exception as error:
        from memoryapp.faults import explained

        if refusal := explained(error):
            raise refusal from error
        if isinstance(error, OSError) and error.strerror:
            raise Refusal(Code.UNAVAILABLE, f"{error.filename or 'It failed'}: {error.strerror}.") from error
        raise


def set_up(*, reading_will_do: bool = False) -> None:
    """Load Django, and make or migrate the database."""
    load_django()
    from django.db import connections

    from memoryapp.cli.migrating import open_home, open_to_read
    from memoryapp.cli.upkeep import expire_without_a_server
    from memoryapp.faults import unwritable_home

    # SQLite folds its log into the database when the last connection closes.
    atexit.register(connections.close_all)
    command = click.get_current_context(silent=True)
    name = command.command.name or "command" if command else "hook"
    try:
        open_home(name)
    except Exception as error:
        if not (cause := unwritable_home()):
            raise
        if not reading_will_do:
            raise Refusal(Code.UNAVAILABLE, cause) from error
    else:
        if name not in ("serve", "worker", "open"):
            expire_without_a_server()
        return
    open_to_read()


def with_memory(command: Callable[..., Any]) -> Callable[..., Any]:
    """Set up, then pass the command the `memory` that it acts on."""

    @click.option("--user", metavar="EMAIL", help="In team mode: whose memory.")
    @click.option("--tenant", metavar="SLUG", help="In team mode: which of their tenants.")
    @functools.wraps(command)
    def run(*args: Any, user: str | None, tenant: str | None, **options: Any) -> Any:
        set_up(reading_will_do=True)
        from memoryapp.accounts.people import chosen_memory

        return command(*args, memory=chosen_memory(user=user, tenant=tenant), **options)

    return run
