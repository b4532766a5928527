"""The inspector's Search tab."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from memoryapp.clients.table import coding_agent_names
from memoryapp.conversations.search.finding import MOST_HITS, conversations_of, search_conversations
from memoryapp.errors import Refusal
from memoryapp.models import Memory, Role
from memoryapp.text import is_blank
from memoryapp.web.access import PageRequest
from memoryapp.web.inspector.heading import Heading, with_origins
from memoryapp.web.responses import add_refusal

PER_PAGE = 20
ROLES = {"user": "You", "assistant": "Answer", "summary": "Summary", "title": "Title"}


class SearchForm(forms.Form):
    q = forms.CharField(required=False)
    agent = forms.ChoiceField(required=False)
    order = forms.ChoiceField(required=False, choices=[("", "Best first"), ("newest", "Newest first")])
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, data: Any, memory: Memory) -> None:
        super().__init__(data)
        project = forms.ModelChoiceField(memory.projects.all(), required=False, empty_label="All projects")
        project.label_from_instance = lambda each: each.name  # type: ignore[method-assign, assignment]
        agents = memory.agents.exclude(role=Role.OWNER).values_list("name", flat=True)
        names = dict.fromkeys([*agents, *coding_agent_names().values()])
        choices = [("", "All agents"), *zip(names, names, strict=True)]
        self.fields.update(project=project, agent=forms.ChoiceField(choices=choices, required=False))


@require_GET
def results(request: PageRequest) -> HttpResponse:
    memory, form = request.memory, SearchForm(request.GET, request.memory)
    shown: dict[str, Any] = {"form": form, "most": MOST_HITS}
    if form.is_valid() and not is_blank((wanted := form.cleaned_data)["q"]):
        try:
            found = search_conversations(
                memory=memory,
                query=wanted["q"],
                among=conversations_of(memory, project=wanted["project"], agent=wanted["agent"]),
                since=wanted["since"],
                until=wanted["until"],
                newest_first=bool(wanted["order"]),
            )
        except Refusal as refusal:
            add_refusal(form, refusal)
        else:
            page = Paginator(found.hits, PER_PAGE).get_page(request.GET.get("page"))
            listed = with_origins(memory.conversations.all()).in_bulk({hit.conversation.pk for hit in page})
            rows = [
                (hit, ROLES[hit.role], Heading(listed.get(hit.conversation.pk, hit.conversation)))
                for hit in page
            ]
            shown |= {"found": found, "page": page, "rows": rows}
    return render(request, "inspector/_results.html" if request.htmx else "inspector/search.html", shown)
