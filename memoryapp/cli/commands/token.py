from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import with_memory
from memoryapp.errors import Code, Refusal

if TYPE_CHECKING:
    from memoryapp.models import Memory


@click.group()
def command() -> None:
    """Make, list and revoke tokens for agents and scripts."""


@command.command()
@click.argument("name")
@click.option("--owner", is_flag=True, help="Act as you: save without approval, and decide proposals.")
@click.option(
    "--role",
    type=click.Choice(["main", "subagent", "teammate", "scheduled"]),
    help="The default is main; the others only read.",
)
@with_memory
def create(memory: "Memory", name: str, owner: bool, role: str | None) -> None:
    """Print a new token. It is not shown again."""
    from memoryapp.accounts.tokens import create_token
    from memoryapp.models import Role

    if owner and role:
        raise Refusal(Code.INVALID, "Choose --owner or --role, not both.")
    _, token = create_token(memory=memory, name=name, role=Role.OWNER if owner else role or Role.MAIN)
    click.echo(token)


@command.command("list")
@with_memory
def list_tokens(memory: "Memory") -> None:
    """List the tokens that work: id, role and name."""
    for agent in memory.agents.filter(is_builtin=False, revoked_at=None):
        click.echo(f"{agent.pk}  {agent.role:<9}  {agent.name}")


@command.command("revoke")
@click.argument("name")
@with_memory
def revoke_token(memory: "Memory", name: str) -> None:
    """Revoke the token with this name or id."""
    from memoryapp.accounts.tokens import revoke

    working = memory.agents.filter(is_builtin=False, revoked_at=None)
    found = [agent for agent in working if name in (agent.name, str(agent.pk))]
    if len(found) != 1:
        problem = "Several tokens have that name; give an id." if found else "There is no such token."
        raise Refusal(Code.NOT_FOUND, f"{problem} `memoryapp token list` shows them.")
    revoke(agent=found[0])
    click.echo(f"Revoked {found[0].name}.")
