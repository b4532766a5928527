import click

from memoryapp.cli.launching import stop_servers


@click.command()
def command() -> None:
    """Stop the server. Connected agents keep their memory without it."""
    stopped = stop_servers()
    for server in stopped:
        click.echo(f"Stopped memoryapp at {server.url}.")
    if not stopped:
        click.echo("memoryapp is not running.")
