"""The approval prompt and the cards, for any page that also loads approvals.css."""

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryapp.memory.review.fixing import loss_in_keeping
from memoryapp.models import Change, Note, ReviewItem
from memoryapp.web.activity.cards import Card, for_cards
from memoryapp.web.inbox.learning import learning_status
from memoryapp.web.inbox.prompts import proposal_card

register = template.Library()
register.simple_tag(proposal_card)
register.simple_tag(learning_status)


@register.simple_tag
def change_card(change: Change) -> SafeString:
    card = Card(for_cards(Change.objects.all()).get(pk=change.pk))
    return render_to_string("activity/_card.html", {"card": card})


@register.simple_tag
def unchanged_card(note: Note) -> SafeString:
    return render_to_string("activity/_unchanged.html", {"note": note})


@register.simple_tag
def keeping_warnings(item: ReviewItem) -> list[str]:
    """Where keeping one of two notes means that it is sent less than the other was."""
    older, newer = item.notes
    losses = {"newer": keeping_loss(item, newer), "older": keeping_loss(item, older)}
    return [f"If you keep the {which}: {loss}" for which, loss in losses.items() if loss]


@register.simple_tag
def keeping_loss(item: ReviewItem, kept: Note) -> str:
    return loss_in_keeping(kept, among=item.notes)
