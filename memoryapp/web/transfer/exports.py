from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from memoryapp.memory.exporting import export_agents_section, export_json, export_markdown
from memoryapp.web.access import PageRequest

FORMATS = {
    "markdown": (export_markdown, "md", "text/markdown; charset=utf-8"),
    "json": (export_json, "json", "application/json"),
}


@require_GET
def export(request: PageRequest) -> HttpResponse:
    """The choice of format, or with `?format=` the file."""
    if chosen := FORMATS.get(request.GET.get("format", "")):
        write, extension, content_type = chosen
        disposition = content_disposition_header(True, f"memory-{request.memory.today()}.{extension}") or ""
        return HttpResponse(write(request.memory), content_type, headers={"Content-Disposition": disposition})
    notes = request.memory.notes
    context = {"live": notes.current().count(), "deleted": notes.recently_deleted().count()}
    return render(
        request, "transfer/_export_dialog.html" if request.htmx else "transfer/export.html", context
    )


@require_GET
def agents_section(request: PageRequest, project_id: UUID) -> HttpResponse:
    project = get_object_or_404(request.memory.projects, pk=project_id)
    section = export_agents_section(project) if project.notes.sendable().exists() else ""
    return render(request, "transfer/_agents_section.html", {"project": project, "section": section})
