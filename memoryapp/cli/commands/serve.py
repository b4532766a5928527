import gc

import click

from memoryapp.addresses import DEFAULT_PORT
from memoryapp.cli.support import set_up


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
def command(host: str, port: int, no_browser: bool, no_worker: bool) -> None:
    """Start the server, and print a sign-in link."""
    # Loading makes next to no garbage, and looking for it slows the start. `serve` turns this on again.
    gc.disable()
    set_up()
    from memoryapp.cli.server import serve

    serve(host=host, port=port, open_browser=not no_browser, with_worker=not no_worker)
