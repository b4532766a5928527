"""The approval prompt and the cards, for any page that also loads approvals.css."""

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from memoryapp.models import Change, Note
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
