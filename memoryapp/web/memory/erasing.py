"""The dialog that erases one deleted note, or all of them."""

import re
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memoryapp.memory.erasing import is_much_to_search, start_erasing
from memoryapp.memory.lookalikes import MOST_NOTES, find_lookalikes
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.confirming import is_confirmed
from memoryapp.web.memory.lookups import note_or_404
from memoryapp.web.operations.views import started
from memoryapp.web.responses import shows_refusals

LISTED = 200
_KEY = re.compile(
    r"(note|proposal|row|conversation):[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|file:[0-9a-f]{16}"
)


@require_http_methods(["GET", "POST"])
@shows_refusals
def erase(request: PageRequest, note_id: UUID | None = None) -> HttpResponse:
    memory = request.memory
    note = note_or_404(request, note_id) if note_id else None
    notes = [note] if note else list(memory.notes.recently_deleted().only("memory", "project", "text_key"))
    if request.method == "POST" and (note or is_confirmed(request, len(notes))):
        also = request.POST.getlist("also")
        if not all(map(_KEY.fullmatch, also)):
            raise BadRequest("A choice is malformed.")
        operation = start_erasing(memory=memory, notes=notes, also=also)
        return started(
            request, operation, "The note was erased for good." if note and operation.count == 1 else ""
        )

    is_too_many, is_part = len(notes) > MOST_NOTES, "lookalikes" in request.GET
    # In a large database the dialog opens first, and then asks for them.
    is_pending = not is_too_many and not is_part and is_much_to_search()
    found = [] if is_too_many or is_pending else find_lookalikes(memory=memory, notes=notes)
    context = {
        "note": note,
        "count": len(notes),
        "is_too_many": is_too_many,
        "is_pending": is_pending,
        "lookalikes": found[:LISTED],
        "unlisted": max(len(found) - LISTED, 0),
    }
    return render(request, "memory/_lookalikes.html" if is_part else "memory/erase.html", context)
