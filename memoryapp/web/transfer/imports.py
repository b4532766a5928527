"""The import page: paste or upload, and the imports so far."""

from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render, resolve_url
from django.views.decorators.http import require_http_methods, require_POST

from memoryapp.formats.memories.doubts import PROMPT
from memoryapp.formats.memories.sources import ARCHIVE_BYTES
from memoryapp.memory.importing.previews import open_previews, store_preview
from memoryapp.memory.importing.saving import past_imports, undo_import, undo_message
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import done, go_to, shows_refusals
from memoryapp.web.transfer.forms import SourceForm

LISTED_IMPORTS = 10


@require_http_methods(["GET", "POST"])
@shows_refusals
def start(request: PageRequest) -> HttpResponse:
    """A refusal leaves the form in place, because a chosen file cannot be put back into a new one."""
    if request.method == "POST":
        reading, label = SourceForm(request.POST, request.FILES).read(request.memory.zone)
        preview = store_preview(memory=request.memory, reading=reading, label=label)
        return go_to(request, resolve_url("import-preview", preview.pk))
    imports = list(past_imports(request.memory)[:LISTED_IMPORTS])
    context = {
        "form": SourceForm(),
        "prompt": PROMPT,
        "previews": open_previews(request.memory).only("label", "created_at", "memory"),
        "imports": imports,
        "just_imported": next((batch for batch in imports if str(batch.pk) == request.GET.get("done")), None),
        "limits": {
            "paste": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            "upload": ARCHIVE_BYTES,
            "files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        },
    }
    return render(request, "transfer/import.html", context)


@require_POST
@shows_refusals
def undo(request: PageRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(past_imports(request.memory), pk=batch_id)
    return done(request, undo_message(batch, undo_import(batch)))
