from typing import TYPE_CHECKING

import click

from memoryapp.cli.support import print_json, with_memory
from memoryapp.text import counted, shorten

if TYPE_CHECKING:
    from memoryapp.models import Memory

PREVIEW_LENGTH = 200


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_memory
def command(memory: "Memory", as_json: bool) -> None:
    """List the proposals that wait for your decision, with their links."""
    from memoryapp.memory.agents.proposals import proposal_url, waiting_proposals

    proposals = list(waiting_proposals(memory))
    if as_json:
        items = [
            {
                "id": proposal.pk,
                "action": proposal.action,
                "agent": proposal.agent.name,
                "text": proposal.text,
                "evidence": proposal.evidence,
                "url": proposal_url(proposal),
            }
            for proposal in proposals
        ]
        print_json({"items": items, "count": len(items)})
        return
    click.echo(f"{counted(len(proposals), 'proposal')} waiting." if proposals else "Nothing is waiting.")
    for proposal in proposals:
        heading = (
            f"{proposal.get_action_display()} · {proposal.agent.name} · {proposal.get_evidence_display()}"
        )
        click.echo(f"\n{_shown(heading)}\n  {_shown(proposal.text)}\n  {proposal_url(proposal)}")


def _shown(text: str) -> str:
    """An agent wrote it, so it must not be able to move the cursor or recolour the terminal."""
    return "".join(letter if letter.isprintable() else "�" for letter in shorten(text, PREVIEW_LENGTH))
