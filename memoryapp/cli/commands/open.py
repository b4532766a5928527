import webbrowser
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from memoryapp.addresses import DEFAULT_PORT, absolute_url
from memoryapp.cli.launching import ensure_server, has_desktop
from memoryapp.cli.support import with_memory
from memoryapp.errors import Code, Refusal
from memoryapp.text import shorten

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.command()
@click.argument("page", default="/")
@click.option("--port", type=click.IntRange(0, 65_535), help=f"The default is {DEFAULT_PORT}, if it is free.")
@click.option("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")
@with_memory
def command(memory: "Memory", page: str, port: int | None, no_browser: bool) -> None:
    """Open the app, signed in. If no server is running, start one in the background.

    PAGE is a name from the navigation, such as inbox, or a link that memoryapp gave you.
    """
    from memoryapp.accounts.links import make_sign_in_link

    path = _path_of(page)
    server, is_new = ensure_server(port=port)
    if is_new:
        click.echo(f"Started memoryapp at {server.url}. `memoryapp stop` ends it.", err=True)
    if is_new and port is None and urlsplit(server.url).port != DEFAULT_PORT:
        click.echo(
            f"Another program has port {DEFAULT_PORT}, which gateways and HTTP clients expect.", err=True
        )
    link = make_sign_in_link(memory.user, next_page=path)
    if not no_browser and has_desktop() and webbrowser.open(link):
        click.echo(f"Opened {absolute_url(path)}")
    else:
        click.echo(link)


def _path_of(page: str) -> str:
    from memoryapp.web.shell.navigation import SECTIONS

    names = [name for name, *_ in SECTIONS]
    if page.lower() in names:
        return f"/{page.lower()}/"
    if page.startswith(("http://", "https://")):
        return "/" + page.partition("://")[2].partition("/")[2]
    if page.startswith("/"):
        return page
    raise Refusal(Code.NOT_FOUND, f"There is no page “{shorten(page, 40)}”. Try one of: {', '.join(names)}.")
