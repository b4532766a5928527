from typing import TYPE_CHECKING

import click

from memoryapp.addresses import start_hint
from memoryapp.cli.support import at_a_terminal, one_with_id, print_json, say, with_memory
from memoryapp.errors import Code, Refusal
from memoryapp.limits import QUOTES
from memoryapp.text import counted, shorten

if TYPE_CHECKING:
    from memoryapp.memory.agents.plans import Edits, Plan
    from memoryapp.models import Memory, Proposal

PREVIEW_LENGTH, QUOTE_LENGTH = 200, 300
KEYS = {"a": "allow", "n": "new note instead", "e": "edit", "d": "deny", "s": "skip", "q": "quit"}


@click.command()
@click.argument("action", type=click.Choice(["review", "allow", "deny"]), required=False)
@click.argument("proposal_id", metavar="[ID]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
@with_memory
def command(memory: "Memory", action: str | None, proposal_id: str | None, as_json: bool) -> None:
    """List the proposals that wait for your decision, with their links.

    `review` goes through them one by one. `allow ID` and `deny ID` decide one; the start of its id will do.
    Deciding needs a terminal, so that an agent's shell doesn't do it in passing. Scripts use REST.
    """
    from memoryapp.memory.agents.proposals import asked_proposals, in_groups, waiting_proposals

    if action is None:
        _list(list(in_groups(waiting_proposals(memory))), as_json=as_json)
    elif not at_a_terminal():
        message = "Deciding needs a person at a terminal. Run this in your own, or use the Inbox page."
        raise Refusal(Code.FORBIDDEN, message)
    elif proposal_id:
        proposal = one_with_id(asked_proposals(memory), proposal_id, noun="proposal")
        if action == "review":
            _review([proposal])
        else:
            _decide(_show(proposal), allow=action == "allow")
    elif action == "review":
        _review(list(in_groups(waiting_proposals(memory), newest_first=False)))
    else:
        raise Refusal(Code.INVALID, f"Say which to {action}: `memoryapp inbox` lists their ids.")


def _list(proposals: list["Proposal"], *, as_json: bool) -> None:
    from memoryapp.formats.memory_block import short_id
    from memoryapp.memory.agents.proposals import proposal_url

    if as_json:
        items = [
            {
                "id": proposal.pk,
                "action": proposal.action,
                "agent": proposal.agent.name,
                "text": proposal.text,
                "evidence": proposal.evidence,
                "said_in": proposal.said_in,
                "url": proposal_url(proposal),
            }
            for proposal in proposals
        ]
        print_json({"items": items, "count": len(items)})
    elif proposals:
        say(f"{counted(len(proposals), 'proposal')} waiting. Decide here with `memoryapp inbox review`.")
        for proposal in proposals:
            about = [proposal.get_action_display(), proposal.agent.name, proposal.get_evidence_display()]
            about += [_said_in(proposal)] if proposal.said_in else []
            say(f"\n{short_id(proposal.pk)} · {' · '.join(about)}")
            say(f"  {shorten(proposal.text, PREVIEW_LENGTH)}\n  {proposal_url(proposal)}")
    else:
        say("Nothing is waiting.")
    if proposals and (hint := start_hint("inbox")):
        say(f"\n{hint}", err=True)


def _review(proposals: list["Proposal"]) -> None:
    for number, proposal in enumerate(proposals, 1):
        click.secho(f"\n{number} of {len(proposals)}", dim=True)
        if not _ask_about(proposal):
            break
    left = proposals[0].memory.proposals.filter(status="pending").count() if proposals else 0
    say(f"\n{counted(left, 'proposal')} still waiting." if left else "Nothing is waiting.")


def _ask_about(proposal: "Proposal") -> bool:
    """Whether to go on to the next. After a refusal it asks again, so that an edit is not lost."""
    edits: Edits = {}
    offered = {"e": proposal.action != "forget", "n": proposal.action == "update" or proposal.replaces}
    keys = {key: name for key, name in KEYS.items() if offered.get(key, True)}
    question = ", ".join(f"[{key}]{name[1:]}" for key, name in keys.items())
    plan = _show(proposal)
    while True:
        choice = keys[click.prompt(question, type=click.Choice(list(keys), False), show_choices=False)]
        if choice in ("skip", "quit"):
            return choice == "skip"
        try:
            if choice != "edit":
                _decide(plan, allow=choice != "deny", as_new=choice == KEYS["n"], edits=edits)
                return True
            if text := click.edit(edits.get("text", proposal.text), extension=".md"):
                edits["text"] = text.strip()
                plan = _show(proposal, edits)
        except click.ClickException as fault:
            say(f"{fault.message}. Set EDITOR to your editor.")
        except Refusal as refusal:
            say(refusal.notice)
            if refusal.code in (Code.ALREADY_DECIDED, Code.NOT_FOUND):
                return True
            if refusal.code == Code.STALE_VERSION:
                plan = _show(proposal, edits)


def _show(proposal: "Proposal", edits: "Edits | None" = None) -> "Plan":
    """As it stands now, which may be long after the review began."""
    from memoryapp.checks.previews import summary_with_trial
    from memoryapp.memory.agents.plans import plan_for
    from memoryapp.memory.agents.proposals import get_proposal

    plan = plan_for(get_proposal(memory=proposal.memory, proposal_id=proposal.pk), **(edits or {}))
    heading, text, details = summary_with_trial(plan)
    say(f"{heading} · {proposal.agent.name}", bold=True)
    say(_indented(text))
    if proposal.quote:
        details = [*details, (proposal.get_evidence_display(), f"“{proposal.quote}”")]
    for label, value in details:
        say(f"  {label}: {value}", dim=True)
    _show_quotes(plan.proposal)
    return plan


def _show_quotes(proposal: "Proposal") -> None:
    if proposal.said_in:
        say(f"  {_said_in(proposal)}:")
    for quote in proposal.quotes.exclude(said_at=None)[:QUOTES]:
        day = proposal.memory.local(quote.said_at or proposal.created_at).date()
        say(f"    {day} “{shorten(quote.text, QUOTE_LENGTH)}”", dim=True)
    for quote in proposal.quotes.filter(said_at=None):
        say(f"  Quote not found: “{shorten(quote.text, QUOTE_LENGTH)}”", bold=True)


def _said_in(proposal: "Proposal") -> str:
    return f"Said in {counted(proposal.said_in, 'conversation')}"


def _indented(text: str) -> str:
    """Behind a bar, so that no line of it can pass for one of ours."""
    return "\n".join(f"  │ {line}" for line in text.split("\n"))


def _decide(plan: "Plan", *, allow: bool, as_new: bool = False, edits: "Edits | None" = None) -> None:
    from memoryapp.memory.agents.proposals import allow_proposal, deny_proposal
    from memoryapp.memory.changes import Actor
    from memoryapp.memory.confidential import secret_in

    proposal, version = plan.proposal, plan.target.version if plan.target else None
    if allow:
        secret = secret_in(edits or {})
        is_confirmed = bool(
            secret and click.confirm(f"This seems to hold {secret[1]}. Save it with the secret?")
        )
        outcome = allow_proposal(
            proposal=proposal,
            decider=Actor(allow_secrets=is_confirmed),
            as_new=as_new,
            seen=plan.key,
            expected_version=version,
            **(edits or {}),
        )
    else:
        outcome = deny_proposal(proposal=proposal)
    say(outcome.notice)
