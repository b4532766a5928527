"""What the approval prompt shows."""

from dataclasses import dataclass
from functools import cached_property

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryapp import limits
from memoryapp.memory.agents.proposals import get_proposal, lost_targets, replaced_notes, sync_with_note
from memoryapp.memory.replacing import says_much_more
from memoryapp.models import Note, Proposal
from memoryapp.recall.search import similar_notes
from memoryapp.text import suggest_title, title_for
from memoryapp.web.activity.cards import differences
from memoryapp.web.inbox.forms import Places, ProposalForm

SIMILAR_SHOWN = 3
REQUESTS = {
    Proposal.Action.SAVE: "asks to remember this. Nothing is saved until you allow it.",
    Proposal.Action.UPDATE: "asks to change a note. Nothing changes until you allow it.",
    Proposal.Action.FORGET: "asks to forget a note. Nothing is deleted until you allow it.",
}


@dataclass
class Prompt:
    proposal: Proposal
    places: Places
    text_limit = limits.TEXT_LENGTH

    def __post_init__(self) -> None:
        sync_with_note(self.proposal)

    @cached_property
    def form(self) -> ProposalForm:
        return ProposalForm(proposal=self.proposal, places=self.places)

    @property
    def request(self) -> str:
        if self.proposal.hold == Proposal.Hold.REVIEW:
            return "suggests this fix. Nothing changes until you allow it."
        if self.proposal.learned:
            return "found this worth keeping. Nothing changes until you allow it."
        return REQUESTS[Proposal.Action(self.proposal.action)]

    @property
    def own_title(self) -> str:
        """The title, for review, unless it is drawn from the text."""
        proposal = self.proposal
        earlier = [proposal.note.text] if proposal.note else []
        title = title_for(proposal.text, title=proposal.title, earlier=earlier)
        return proposal.title if title == proposal.title != suggest_title(proposal.text) else ""

    @property
    def replacements(self) -> list[tuple[Note, bool]]:
        """The notes that the user could have it replace, and whether each says much more than it does."""
        return [(note, says_much_more(note.text, than=self.proposal.text)) for note in self.similar]

    @property
    def replaced(self) -> list[tuple[Note, bool]]:
        """The same for those that the agent has named."""
        return [
            (note, says_much_more(note.text, than=self.proposal.text))
            for note in replaced_notes(self.proposal)
        ]

    @cached_property
    def lost_targets(self) -> list[str]:
        return lost_targets(self.proposal)

    @property
    def replaces_as_text(self) -> str:
        return replaces_as_text(self.proposal)

    @property
    def other_changes(self) -> list[str]:
        return differences(self.proposal.note, self.proposal) if self.proposal.note else []

    @property
    def note_has_changed(self) -> bool:
        note = self.proposal.note
        return note is not None and note.version != self.proposal.based_on_version

    @cached_property
    def similar(self) -> list[Note]:
        """Notes that would be sent beside this one: a note of another project can't conflict with it."""
        proposal = self.proposal
        hits = similar_notes(memory=proposal.memory, text=proposal.text, limit=4 * SIMILAR_SHOWN)
        is_global = not (proposal.project_id or proposal.project_path)
        notes = [hit.note for hit in hits if is_global or hit.note.project_id in (None, proposal.project_id)]
        return notes[:SIMILAR_SHOWN]


def replaces_as_text(proposal: Proposal) -> str:
    """The form sends it back, so that nothing is replaced which the user has not seen."""
    return " ".join(each["id"] for each in proposal.replaces)


def proposal_card(proposal: Proposal, link_inbox: bool = True) -> SafeString:
    """The prompt while it waits, and what came of it afterwards."""
    if not proposal.is_waiting:
        return render_to_string("inbox/_decided.html", {"proposal": proposal})
    proposal = get_proposal(memory=proposal.memory, proposal_id=proposal.pk)
    context = {"prompt": Prompt(proposal, Places.of(proposal.memory)), "link_inbox": link_inbox}
    return render_to_string("inbox/_proposal.html", context)
