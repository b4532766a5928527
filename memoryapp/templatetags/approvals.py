"""The approval prompt and the cards, for any page that also loads approvals.css."""

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryapp.memory.agents.proposals import get_proposal
from memoryapp.models import Change, Conversation, Note, Proposal
from memoryapp.web.activity.cards import Card, for_cards
from memoryapp.web.inbox.forms import Places
from memoryapp.web.inbox.prompts import Prompt

register = template.Library()


@register.simple_tag
def proposal_card(proposal: Proposal, link_inbox: bool = True) -> SafeString:
    """The prompt while it waits, and what came of it afterwards."""
    if not proposal.is_waiting:
        return render_to_string("inbox/_decided.html", {"proposal": proposal})
    proposal = get_proposal(memory=proposal.memory, proposal_id=proposal.pk)
    context = {"prompt": Prompt(proposal, Places.of(proposal.memory)), "link_inbox": link_inbox}
    return render_to_string("inbox/_proposal.html", context)


@register.simple_tag
def change_card(change: Change) -> SafeString:
    card = Card(for_cards(Change.objects.all()).get(pk=change.pk))
    return render_to_string("activity/_card.html", {"card": card})


@register.simple_tag
def unchanged_card(note: Note) -> SafeString:
    return render_to_string("activity/_unchanged.html", {"note": note})


@register.simple_tag
def learning_status(conversation: Conversation) -> SafeString:
    """How the latest reading of a conversation went. It keeps itself up to date."""
    context = {"conversation": conversation, "run": conversation.learning_runs.first()}
    return render_to_string("inbox/_learning.html", context)
