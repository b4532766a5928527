import click

from memoryapp.addresses import DEFAULT_PORT, live_servers
from memoryapp.cli.launching import is_free, serve_command
from memoryapp.cli.login_items import login_item, switch_off, switch_on
from memoryapp.errors import Code, Refusal
from memoryapp.home import make_home_folder


@click.command()
@click.argument("action", type=click.Choice(["on", "off", "status"]), default="status")
@click.option("--port", type=click.IntRange(1, 65_535), default=DEFAULT_PORT, show_default=True)
def command(action: str, port: int) -> None:
    """Start the server whenever you log in, with the settings, folders and proxies that you have now."""
    item, servers = login_item(), live_servers()
    if action == "on":
        if not servers and not is_free(port):
            raise Refusal(Code.UNAVAILABLE, f"Port {port} is in use. Choose another with --port.")
        make_home_folder()
        switch_on(item, serve_command(port))
    elif action == "off" and item.file.exists():
        switch_off(item)
    click.echo(
        f"Autostart is on, with the {item.kind} {item.file}." if item.file.exists() else "Autostart is off."
    )
    if servers:
        click.echo(f"The server is running at {servers[0].url}. `memoryapp stop` ends it.")
    elif action != "on":
        click.echo("The server is not running. `memoryapp open` starts it.")
