"""The preview of an import. Each control changes the stored rows, and the list then refreshes itself."""

from collections import Counter
from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render, resolve_url
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import trigger_client_event

from memoryapp.errors import Code, Refusal
from memoryapp.formats.memories.splitting import suggest_breaks
from memoryapp.memory.importing import previews
from memoryapp.memory.importing.planning import Plan, plan_import
from memoryapp.memory.importing.saving import start_import
from memoryapp.memory.projects import current_projects
from memoryapp.models import ImportPreview, ImportRow
from memoryapp.text import counted
from memoryapp.web.access import PageRequest
from memoryapp.web.memory.editor import posted, show_form
from memoryapp.web.operations.views import import_url
from memoryapp.web.responses import add_refusal, announce, close_dialog, go_to, shows_refusals
from memoryapp.web.transfer.forms import RowForm, SplitForm

PAGE_SIZE = 50
FORMAT_NAMES = {
    "assistant-reply": "an assistant’s list of memories",
    "claude-code": "Claude Code’s auto-memory",
    "claude-export": "Claude’s data export",
    "csv": "a spreadsheet",
    "json": "a JSON list",
    "librechat": "LibreChat’s memories",
    "markdown": "Markdown",
    "mcp-memory": "an MCP memory server’s graph",
    "mem0": "mem0’s memories",
    "memoryapp": "a memoryapp JSON export",
    "memoryapp-markdown": "a memoryapp Markdown export",
    "open-webui": "Open WebUI’s memories",
    "openmemory": "an OpenMemory export",
    "text": "a plain list",
    "tsv": "a spreadsheet",
}


@require_GET
def show(request: PageRequest, preview_id: UUID) -> HttpResponse:
    preview = previews.open_previews(request.memory).filter(pk=preview_id).first()
    if preview is None:
        return render(request, "transfer/gone.html", {"reason": previews.GONE}, status=404)
    plan = plan_import(preview=preview, rows=list(preview.rows.all()))
    lists: dict[str, list[Any]] = {
        "notes": _with_details(plan),
        "duplicates": plan.duplicates,
        "skipped": preview.skipped,
    }
    view = request.GET["view"] if request.GET.get("view") in lists else "notes"
    sizes = Counter(row.group for row in plan.offered + plan.duplicates)
    context = {
        "preview": preview,
        "plan": plan,
        "format_name": FORMAT_NAMES.get(preview.format, preview.format),
        "view": view,
        "page": Paginator(lists[view], PAGE_SIZE).get_page(request.GET.get("page")),
        "groups": [{**group, "count": sizes[number]} for number, group in enumerate(preview.groups)],
        "sends": {plan.sends[row.pk] for row in plan.to_add if not (row.paths or row.commands)},
        "projects": current_projects(request.memory),
    }
    return render(request, "transfer/_preview.html" if request.htmx else "transfer/preview.html", context)


@require_POST
@shows_refusals
def save(request: PageRequest, preview_id: UUID) -> HttpResponse:
    return go_to(request, import_url(request, start_import(_preview(request, preview_id))))


@require_POST
def discard(request: PageRequest, preview_id: UUID) -> HttpResponse:
    previews.discard_preview(_preview(request, preview_id))
    return go_to(request, resolve_url("import"))


@require_POST
def tick(request: PageRequest, preview_id: UUID, row_id: UUID | None = None) -> HttpResponse:
    previews.tick_rows(preview=_preview(request, preview_id), row_id=row_id, ticked="ticked" in request.POST)
    return _changed()


@require_POST
@shows_refusals
def choose_scope(request: PageRequest, preview_id: UUID, group: int) -> HttpResponse:
    preview = _preview(request, preview_id)
    if "folder" in request.POST:
        previews.send_group_to_folder(preview=preview, group=group, folder=request.POST["folder"])
    else:
        previews.send_group_to(preview=preview, group=group, target=request.POST.get("target", ""))
    return _changed()


@require_POST
@shows_refusals
def choose(request: PageRequest, preview_id: UUID) -> HttpResponse:
    preview = _preview(request, preview_id)
    if "send" in request.POST:
        previews.choose_send(preview=preview, send=request.POST["send"])
    else:
        previews.choose_replacing(preview=preview, replaces="replaces" in request.POST)
    return _changed()


@require_POST
def settle_dates(request: PageRequest, preview_id: UUID) -> HttpResponse:
    day_first = request.POST.get("order") == "day-first"
    preview = _preview(request, preview_id)
    previews.settle_stored_dates(preview=preview, order="day-first" if day_first else "month-first")
    return announce(_changed(), "The dates are set.")


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, preview_id: UUID, row_id: UUID) -> HttpResponse:
    row = _row(request, preview_id, row_id)
    plan = plan_import(preview=row.preview, rows=list(row.preview.rows.all()))
    form, template = RowForm(posted(request), row=row, plan=plan), "transfer/_edit_row.html"
    if not (fields := form.checked_values()):
        return show_form(request, form, template=template)
    fields.pop("project", None)
    if fields.get("send") == form.note.send and row.pk in plan.sends:
        del fields["send"]
    try:
        previews.edit_row(row=row, noted_on=form.cleaned_data["noted_on"], **fields)
    except Refusal as refusal:
        return show_form(request, form, template=template, refusal=refusal)
    return announce(close_dialog(_changed()), "Changed.")


@require_http_methods(["GET", "POST"])
def split(request: PageRequest, preview_id: UUID, row_id: UUID) -> HttpResponse:
    row = _row(request, preview_id, row_id)
    initial = {"text": suggest_breaks(row.text)}
    form = SplitForm(request.POST if request.method == "POST" else None, initial=initial, auto_id="row-%s")
    if form.is_valid():
        try:
            parts = previews.split_row(row=row, text=form.cleaned_data["text"])
        except Refusal as refusal:
            add_refusal(form, refusal)
        else:
            return announce(close_dialog(_changed()), f"Split into {counted(parts, 'note')}.")
    return render(request, "transfer/_split_row.html", {"form": form})


@require_POST
@shows_refusals
def merge(request: PageRequest, preview_id: UUID, row_id: UUID) -> HttpResponse:
    row = _row(request, preview_id, row_id)
    offered = plan_import(preview=row.preview, rows=list(row.preview.rows.all())).offered
    following = next((other for other in offered if other.position > row.position), None)
    if following is None:
        raise Refusal(Code.INVALID, "This is the last note, so there is none to merge it with.")
    previews.merge_rows(row=row, following=following)
    return announce(_changed(), "Merged.")


def _with_details(plan: Plan) -> list[dict[str, Any]]:
    groups = plan.preview.groups
    return [
        {
            "row": row,
            "send": plan.sends.get(row.pk),
            "group": groups[row.group]["name"] if groups else "",
            # Its title stands above it already.
            "text": row.text.partition("\n")[2].strip()
            if row.is_section and row.text[0] == "#"
            else row.text,
            "updates": plan.earlier.updates.get(row.pk),
            "is_last": row is plan.offered[-1],
        }
        for row in plan.offered
    ]


def _preview(request: PageRequest, preview_id: UUID) -> ImportPreview:
    return get_object_or_404(previews.open_previews(request.memory), pk=preview_id)


def _row(request: PageRequest, preview_id: UUID, row_id: UUID) -> ImportRow:
    return get_object_or_404(_preview(request, preview_id).rows, pk=row_id)


def _changed() -> HttpResponse:
    return trigger_client_event(HttpResponse(status=204), "preview-changed", {"target": "body"})
