"""Undoing all that one agent or one conversation changed, after a preview."""

from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from memoryapp.errors import Code, Refusal
from memoryapp.memory.changes import Actor
from memoryapp.memory.undo_by_source import undo_by_source
from memoryapp.models import Memory
from memoryapp.text import counted, shorten
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import done

CONVERSATIONS_OFFERED = 50
PERIODS = [
    ("", "Any time"),
    ("1", "The last hour"),
    ("24", "The last 24 hours"),
    ("168", "The last 7 days"),
    ("720", "The last 30 days"),
]


class SourceForm(forms.Form):
    source = forms.ChoiceField(
        label="Changes by", error_messages={"invalid_choice": "That is no longer there."}
    )
    hours = forms.TypedChoiceField(label="Made in", choices=PERIODS, coerce=int, required=False)

    def __init__(self, data: Any, *, memory: Memory) -> None:
        changes = memory.changes.filter(undoes=None, undone_by=None)
        names = changes.exclude(agent_name="").order_by("agent_name").values_list("agent_name", flat=True)
        chats = memory.conversations.filter(pk__in=changes.values("conversation")).order_by("-active_at")
        self._sources: dict[str, dict[str, Any]] = {
            f"agent:{name}": {"agent_name": name} for name in names.distinct()
        }
        agents = [(key, source["agent_name"]) for key, source in self._sources.items()]
        titled = []
        for chat in chats[:CONVERSATIONS_OFFERED]:
            self._sources[str(chat.pk)] = {"conversation": chat}
            title = shorten(chat.title or "Untitled", 60)
            titled.append((str(chat.pk), f"{title} ({memory.local(chat.active_at):%d %b})"))
        self.is_empty = not self._sources
        chosen = data.get("source") or (data.get("by") if data.get("by") in self._sources else None)
        super().__init__({"source": chosen or next(iter(self._sources), ""), "hours": data.get("hours", "")})
        groups = [group for group in (("Agents", agents), ("Conversations", titled)) if group[1]]
        self.fields["source"].choices = groups  # type: ignore[attr-defined]

    @property
    def arguments(self) -> dict[str, Any]:
        hours = self.cleaned_data["hours"]
        since = timezone.now() - timedelta(hours=hours) if hours else None
        return self._sources[self.cleaned_data["source"]] | {"since": since}


@require_http_methods(["GET", "POST"])
def undo_source(request: PageRequest) -> HttpResponse:
    """It goes ahead only if the changes are still the ones that were shown."""
    memory = request.memory
    form = SourceForm(request.POST or request.GET, memory=memory)
    context: dict[str, Any] = {"form": form}
    try:
        if form.is_valid():
            undo = partial(undo_by_source, memory=memory, actor=Actor(), **form.arguments)
            try:
                if request.method == "POST":
                    undone = undo(seen=request.POST.get("seen", ""))
                    kept = (
                        f" Left alone: {counted(len(undone.left_alone), 'note')}."
                        if undone.left_alone
                        else ""
                    )
                    return done(request, f"Undid {counted(len(undone.changes), 'change')}.{kept}")
            except Refusal as refusal:
                if refusal.code != Code.STALE_VERSION:
                    raise
                context["moved"] = refusal.message
            context["preview"] = undo(dry_run=True)
    except Refusal as refusal:
        context["fault"] = refusal.message
    return render(request, "activity/undo_source.html", context)
