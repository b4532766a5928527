"""Brings queued local models into use: fetch, load once to prove that they work, then switch to them."""

import threading
import time
import uuid
from contextlib import closing, suppress
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django_tasks import task

from memoryapp.accounts.tenants import locked_tenant
from memoryapp.errors import Refusal
from memoryapp.llm.local import runtime
from memoryapp.llm.local.sources import DEFAULT_WINDOW, source_named
from memoryapp.llm.types import ErrorKind, ModelError
from memoryapp.models import Api, Download
from memoryapp.models.transactions import write_transaction
from memoryapp.providers.connections import (
    activate,
    describe_local,
    discover_traits,
    require_local_allowed,
    window_of,
)
from memoryapp.providers.fixed_model import fixed_connection
from memoryapp.tasks import stop_event

# A download that has been silent for this long lost its process. Loading is silent, and can be slow.
ABANDONED_AFTER = timedelta(seconds=20)
LOADING_ABANDONED_AFTER = timedelta(minutes=3)
_REPORT_SECONDS = 0.5


@task(queue_name="downloads")
def download_model(download_id: int) -> None:
    state = Download.State
    download = (
        Download.objects.select_related("connection").filter(pk=download_id, state=state.QUEUED).first()
    )
    if download is None or not _report(download, state=state.FETCHING, attempt=uuid.uuid4()):
        return
    try:
        _prepare(download, stop_event())
    except (ModelError, Refusal) as error:
        if isinstance(error, ModelError) and error.kind == ErrorKind.CANCELLED:
            _requeue(download)
        else:
            _report(download, state=state.FAILED, error=error.message)


def requeue_abandoned() -> None:
    """One that only waits its turn gets a second task too, which will find nothing to do."""
    now, state = timezone.now(), Download.State
    for download in Download.objects.filter(
        Q(state__in=[state.QUEUED, state.FETCHING, state.CONVERTING], updated_at__lt=now - ABANDONED_AFTER)
        | Q(state=state.LOADING, updated_at__lt=now - LOADING_ABANDONED_AFTER)
    ):
        _requeue(download)


def _requeue(download: Download) -> None:
    if _report(download, state=Download.State.QUEUED, attempt=uuid.uuid4()):
        download_model.enqueue(download.pk)


def _prepare(download: Download, stop: threading.Event) -> None:
    row = download.connection
    require_local_allowed(row.model)
    source = source_named(row.model)
    latest: dict[str, Any] = {}
    reported_at = 0.0
    with closing(runtime.fetch(source, stop)) as reports:
        for report in reports:
            latest |= report
            if time.monotonic() - reported_at > _REPORT_SECONDS:
                reported_at = time.monotonic()
                if not _report(download, **latest):
                    return
    if not _report(download, state=Download.State.LOADING):
        return
    describe_local(row)
    with runtime.running(row.model, window_of(row) or DEFAULT_WINDOW, stop), locked_tenant(row.tenant):
        if Download.objects.filter(pk=download.pk, attempt=download.attempt).delete()[0]:
            row.save(update_fields=["discovered_window", "supports_tools", "learns"])
            activate(row)


def _report(download: Download, **changes: Any) -> bool:
    """False once the download has been cancelled, or another process has taken it over."""
    with write_transaction():
        ours = Download.objects.filter(pk=download.pk, attempt=download.attempt)
        updated = ours.update(updated_at=timezone.now(), **changes)
    download.attempt = changes.get("attempt", download.attempt)
    return bool(updated)


def prepare_fixed_model(stop: threading.Event) -> None:
    """Spare the first message the wait. If this fails, that message tries again and shows why."""
    with suppress(ModelError, Refusal):
        row = fixed_connection()
        if row and row.api == Api.LOCAL:
            list(runtime.fetch(source_named(row.model), stop))
        elif row:
            discover_traits(row)
