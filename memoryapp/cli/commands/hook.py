import click

from memoryapp.cli import hook_client


@click.command()
@click.option("--client", metavar="CLIENT", required=True, help="Whose event it is, and whose token to use.")
@click.option("--home", metavar="FOLDER", help="The home folder, in place of MEMORYAPP_HOME.")
@click.option("--room", metavar="N", default="", help="How many hooks share the answer; 0 if one has no cap.")
@click.option("--part", metavar="N", default="", help="Which of those hooks this is.")
def command(client: str, home: str | None, room: str, part: str) -> None:
    """Answer a coding agent's hook event, read from standard input.

    `memoryapp connect` has the agent run this. It always ends with status 0.
    """
    hook_client.run(home=home, client=client, room=room, part=part)
