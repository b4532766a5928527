import click

from memoryapp.cli import hook_client


@click.command()
@click.option("--client", metavar="CLIENT", required=True, help="Whose event it is, and whose token to use.")
@click.option("--home", metavar="FOLDER", help="The home folder, in place of MEMORYAPP_HOME.")
def command(client: str, home: str | None) -> None:
    """Answer a coding agent's hook event, read from standard input.

    `memoryapp connect` has the agent run this. It always ends with status 0.
    """
    hook_client.run(home=home, client=client)
