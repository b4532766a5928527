"""What the approval prompt shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryapp.chat.commands import parse_command
from memoryapp.memory.agents.plain_text import cautions_of, changes_of
from memoryapp.memory.agents.plans import Plan, new_project, plan_for
from memoryapp.memory.agents.proposals import get_proposal
from memoryapp.memory.agents.reads import notes_to_offer
from memoryapp.memory.budget import tokens_by_scope
from memoryapp.memory.describing import Spent, how_sent
from memoryapp.memory.replacing import with_text
from memoryapp.models import Memory, Note, Proposal
from memoryapp.text import estimate_tokens, suggest_title
from memoryapp.web.inbox.forms import ProposalForm
from memoryapp.web.memory.note_form import Places

SIMILAR_SHOWN = 3
REQUESTS = {
    Proposal.Action.SAVE: "asks to remember this. Nothing is saved until you allow it.",
    Proposal.Action.UPDATE: "asks to change a note. Nothing changes until you allow it.",
    Proposal.Action.FORGET: "asks to forget a note. Nothing is deleted until you allow it.",
}


@dataclass
class Prompt:
    plan: Plan
    places: Places
    spent: Spent | None = None
    # The similar note for which the user has chosen Replace.
    chosen: Note | None = None

    @property
    def proposal(self) -> Proposal:
        return self.plan.proposal

    @cached_property
    def form(self) -> ProposalForm:
        return ProposalForm(plan=self.plan, places=self.places)

    @property
    def is_typed(self) -> bool:
        """The user's own /remember or /forget made it, and no model did."""
        proposal = self.proposal
        return proposal.agent.is_builtin and not proposal.learned and bool(parse_command(proposal.quote))

    @property
    def request(self) -> str:
        name = self.proposal.agent.name
        if self.is_typed:
            return "Check it first. Nothing changes until you allow it."
        if self.proposal.hold == Proposal.Hold.REVIEW:
            return f"{name} suggests this fix. Nothing changes until you allow it."
        if self.proposal.learned:
            return f"{name} found this worth keeping. Nothing changes until you allow it."
        return f"{name} {REQUESTS[Proposal.Action(self.proposal.action)]}"

    @property
    def suggested_title(self) -> str:
        return suggest_title(self.plan.note.text)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.plan.note.text)

    @property
    def changes(self) -> list[str]:
        """To a note that exists. A new one's fields are all in the form."""
        return [f"{label}: {words}" for label, words in changes_of(self.plan)] if self.plan.target else []

    @property
    def cautions(self) -> list[str]:
        return cautions_of(self.plan)

    @property
    def sending(self) -> str:
        return how_sent(self.plan.note, instead_of=self.plan.touched, spent=self.spent)

    @cached_property
    def similar(self) -> list[Note]:
        """Notes that would be sent beside this one: a note of another project can't conflict with it."""
        proposal = self.proposal
        offered = notes_to_offer(proposal)
        project = new_project(proposal) if proposal.project_path else proposal.project
        notes = [note for note in offered if project is None or note.project_id in (None, project.pk)]
        notes = [note for note in notes if note.text_key != proposal.text_key][:SIMILAR_SHOWN]
        # The choice stays in sight, even once other notes are more alike.
        return notes if self.chosen is None or self.chosen in notes else [self.chosen, *notes]


def prompts_for(memory: Memory, proposals: Sequence[Proposal]) -> list[Prompt]:
    places, spent = Places.of(memory), tokens_by_scope(memory)
    same_text = with_text(memory, [proposal.text for proposal in proposals])
    return [Prompt(plan_for(proposal, same_text=same_text), places, spent) for proposal in proposals]


def proposal_card(proposal: Proposal, link_inbox: bool = True) -> SafeString:
    """The prompt while it waits, and what came of it afterwards."""
    if not proposal.is_waiting:
        return render_to_string("inbox/_decided.html", {"proposal": proposal})
    proposal = get_proposal(memory=proposal.memory, proposal_id=proposal.pk)
    context = {"prompt": Prompt(plan_for(proposal), Places.of(proposal.memory)), "link_inbox": link_inbox}
    return render_to_string("inbox/_proposal.html", context)
