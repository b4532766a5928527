import os
import site
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from memoryapp.cli.launching import has_desktop
from memoryapp.cli.support import set_up
from memoryapp.clients.table import all_clients


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="The default is any free one.")
@click.option("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")
def command(port: int, no_browser: bool) -> None:
    """Look around an invented project. It needs no model, and touches neither your notes nor your agents."""
    # The browser is the user's own, so it gets their real home folder.
    browser_environment = dict(os.environ) if has_desktop() and not no_browser else None
    with tempfile.TemporaryDirectory(prefix="memoryapp-demo-", ignore_cleanup_errors=True) as scratch:
        _move_into(Path(scratch).resolve())
        set_up()
        from django.conf import settings

        from memoryapp.accounts.people import owner_memory
        from memoryapp.cli.server import serve
        from memoryapp.demo.tidepool import furnish

        settings.IS_DEMO = True
        project = furnish(owner_memory(), Path.home() / "tidepool")
        greet = partial(_greet, f"/memory/?project={project.pk}", browser_environment)
        serve(host="127.0.0.1", port=port, with_worker=True, greet=greet)


def _move_into(folder: Path) -> None:
    """From here on, no setting of the user's applies, and no client's folder can be found."""
    folders = {client.folder_variable for client in all_clients().values()} | {"APPDATA"}
    for name in [name for name in os.environ if name in folders or name.startswith(("MEMORYAPP_", "XDG_"))]:
        del os.environ[name]
    os.environ.update(
        # We may be installed there, and long work runs in a new Python.
        PYTHONUSERBASE=site.getuserbase(),
        HOME=str(folder / "user"),
        USERPROFILE=str(folder / "user"),
        MEMORYAPP_HOME=str(folder / "data"),
        MEMORYAPP_EMBEDDING_MODEL="off",
    )


def _greet(page: str, browser_environment: dict[str, str] | None) -> None:
    from memoryapp.accounts.links import make_sign_in_link
    from memoryapp.accounts.people import owner_memory

    link = partial(make_sign_in_link, owner_memory().user, next_page=page)
    click.echo("This is a demo with an invented project. Ctrl+C ends it, and nothing of it is kept.")
    click.echo("To use memoryapp with your own agents, run `memoryapp connect`.")
    click.echo(f"Sign in (the link works once): {link()}")
    if browser_environment is not None:
        opener = [sys.executable, "-I", "-m", "webbrowser", "-t", link()]
        subprocess.Popen(opener, env=browser_environment, stdout=subprocess.DEVNULL, start_new_session=True)
