"""Try a message: what a message, a file or a command would bring. It records nothing."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from memoryapp import limits
from memoryapp.checks.notes import checks_of, note_id_of
from memoryapp.formats.checks import Match, Progress, commands_to_check
from memoryapp.memory.describing import why_unsent
from memoryapp.memory.validation import within
from memoryapp.models import Memory, Note, Project, Send, Why
from memoryapp.providers.connections import active_model
from memoryapp.recall.appending import recall
from memoryapp.recall.pipeline import Recalled, Recipient
from memoryapp.recall.status import recall_status
from memoryapp.text import storable
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.lookups import note_or_404
from memoryapp.web.memory.place import Place
from memoryapp.web.responses import shows_refusals

# A note that is in the index is counted under one of these, and was not really left out.
_LISTED_UNDER = (Why.ALREADY_SENT, Why.LIMIT, Why.NOT_RELEVANT, Why.BUDGET, Why.NO_ROOM)


@require_POST
@shows_refusals
def try_message(request: PageRequest, note_id: UUID | None = None) -> HttpResponse:
    """A POST, so that the message stays out of addresses and logs."""
    memory, note = request.memory, note_or_404(request, note_id) if note_id else None
    project = note.project if note else Place.read(memory, request.GET).project
    message, file, command = (
        storable(request.POST.get(name, "")).strip() for name in ("message", "file", "command")
    )
    within(file, limits.PATH_LENGTH, field="file")
    within(command, limits.MESSAGE_LENGTH, field="command")
    context: dict[str, Any] = {"command": command}
    if command:
        context["matches"] = _matches(memory, project, command)
    if message or file or not command:
        model = active_model(memory)
        recipient = Recipient(
            memory=memory,
            project=project,
            can_open_notes="without_tools" not in request.POST,
            window=model.window if model else None,
        )
        recalled = recall(recipient, message, files=[file] if file else [])
        context |= _receipt(recalled) | {"notice": recall_status(memory).notice}
        context["verdict"] = _verdict(note, recalled) if note else ""
    return render(request, "memory/_trial_receipt.html", context)


def _matches(memory: Memory, project: Project | None, line: str) -> list[tuple[Note, Match]]:
    """For an agent that has just edited a file in the project, and runs the line there."""
    checks = [check for check in checks_of(memory) if check.project in (None, project and project.pk)]
    found = Progress(has_edited=True).matches(
        commands_to_check(line, checks), checks, lambda check, folder: True
    )
    notes = memory.notes.in_bulk([note_id_of(match.check) for match in found])
    return [(notes[note_id_of(match.check)], match) for match in found]


def _receipt(recalled: Recalled) -> dict[str, Any]:
    always = [sent.note for sent in recalled.sent if sent.note.send == Send.ALWAYS]
    listed = {note.id for note in recalled.listed}
    counts, to_take = Counter(recalled.left_out_counts), len(listed)
    for why in _LISTED_UNDER:
        taken = min(counts[why], to_take)
        counts[why], to_take = counts[why] - taken, to_take - taken
    misses = [miss for miss in recalled.left_out if miss.note.id not in listed]
    named = Counter(miss.why.value for miss in misses)
    rest = counts - named
    return {
        "recalled": recalled,
        "always": always,
        "always_tokens": sum(note.tokens for note in always),
        "relevant": [sent for sent in recalled.sent if sent.note.send != Send.ALWAYS],
        "tag_tokens": recalled.block_tokens - recalled.tokens,
        "near": [miss.note for miss in recalled.left_out if miss.note.id in listed][:3],
        "misses": misses,
        "reasons": [(Why(why).label, count, named[why]) for why, count in rest.items()],
        "left_out_count": len(misses) + rest.total(),
    }


def _verdict(note: Note, recalled: Recalled) -> str:
    if sent := next((sent for sent in recalled.sent if sent.note.id == note.pk), None):
        return f"This note would be sent. {(sent.ground or sent.why).label}."
    if note.pk in recalled.listed_whole:
        return "The agent would have this note whole, in its index."
    if reason := "It is in Recently deleted." if note.deleted_at else why_unsent(note):
        return f"This note would not be sent. {reason}"
    why = next((miss.why for miss in recalled.left_out if miss.note.id == note.pk), Why.NOT_RELEVANT)
    reason = f"{why.label}, and no file matches" if note.paths and why == Why.NOT_RELEVANT else why.label
    is_listed = any(listed.id == note.pk for listed in recalled.listed)
    index = " The agent would see its title in the index, and could open it." if is_listed else ""
    return f"This note would not be sent. {reason}.{index}"
