import gc
from functools import partial

import click
from filelock import FileLock, Timeout

from memoryapp.addresses import DEFAULT_PORT, live_servers
from memoryapp.cli.launching import UNATTENDED_LOCK
from memoryapp.cli.support import set_up
from memoryapp.home import make_home_folder


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Other than loopback needs team mode.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")
@click.option("--no-worker", is_flag=True, help="Leave background work to `memoryapp worker`.")
@click.option("--unattended", is_flag=True, help="Print no sign-in link, and do nothing if a server runs.")
def command(host: str, port: int, no_browser: bool, no_worker: bool, unattended: bool) -> None:
    """Start the server, and print a sign-in link."""
    for server in live_servers()[:1]:
        click.echo(f"memoryapp is already running at {server.url}. `memoryapp open` opens it.", err=True)
        if unattended:
            return
    if unattended:
        # Several hooks may each start one at the same moment. The short wait outlasts a look at the lock.
        alone = FileLock(make_home_folder() / UNATTENDED_LOCK, timeout=0.5)
        try:
            click.get_current_context().with_resource(alone)
        except Timeout:
            return
    # Loading makes next to no garbage, and looking for it slows the start. `serve` turns this on again.
    gc.disable()
    set_up()
    from memoryapp.cli.server import offer_sign_in, say_address, serve

    greet = say_address if unattended else partial(offer_sign_in, open_browser=not no_browser)
    serve(host=host, port=port, with_worker=not no_worker, greet=greet)
