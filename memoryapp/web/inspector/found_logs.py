"""Offering the logs found on this computer. The page has them read a stretch at a time."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from memoryapp.clients.table import coding_agent_names
from memoryapp.conversations.found_logs import find_logs, read_found_logs
from memoryapp.formats.loose import as_count
from memoryapp.tasks import time_limit
from memoryapp.web.access import PageRequest
from memoryapp.web.responses import shows_refusals

STRETCH_SECONDS = 1.5


@require_GET
@shows_refusals
def offer(request: PageRequest) -> HttpResponse:
    found = [(coding_agent_names()[each.client], str(each.folder), len(each.files)) for each in find_logs()]
    return render(request, "inspector/_found.html", {"found": found, "total": sum(row[2] for row in found)})


@require_POST
@shows_refusals
def read(request: PageRequest) -> HttpResponse:
    after = request.POST.get("after", "")
    reading = read_found_logs(memory=request.memory, after=after, should_stop=time_limit(STRETCH_SECONDS))
    skipped = (as_count(request.POST.get("skipped")) or 0) + len(reading.skipped)
    shown = {"reading": reading, "skipped": skipped, "added": max(0, reading.done - skipped)}
    response = render(request, "inspector/_found_progress.html", shown)
    return trigger_client_event(response, "logs-added", {"target": "body"})
