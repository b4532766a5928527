"""Brings queued local models into use: fetch, load once to prove that they work, then switch to them."""

import threading
import time
import uuid
from contextlib import closing, suppress
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from memoryapp.accounts.tenants import locked_tenant
from memoryapp.chat.setup.connections import describe_local, discover_traits, require_local_allowed, window_of
from memoryapp.chat.setup.fixed_model import fixed_connection
from memoryapp.chat.setup.model_setup import activate
from memoryapp.errors import Refusal
from memoryapp.llm.local import runtime
from memoryapp.llm.local.sources import DEFAULT_WINDOW, source_named
from memoryapp.llm.types import ErrorKind, ModelError
from memoryapp.models import Api, Download
from memoryapp.models.transactions import write_transaction

# A download that has been silent for this long lost its process. Loading is silent, and can be slow.
ABANDONED_AFTER = timedelta(seconds=20)
LOADING_ABANDONED_AFTER = timedelta(minutes=3)
_REPORT_SECONDS = 0.5


def run_next_download(stop: threading.Event) -> None:
    now, state = timezone.now(), Download.State
    due = Download.objects.filter(
        Q(state=state.QUEUED)
        | Q(state__in=[state.FETCHING, state.CONVERTING], updated_at__lt=now - ABANDONED_AFTER)
        | Q(state=state.LOADING, updated_at__lt=now - LOADING_ABANDONED_AFTER)
    )
    download = due.select_related("connection").order_by("pk").first()
    if download is None or not _report(download, state=state.FETCHING, attempt=uuid.uuid4()):
        return
    try:
        _prepare(download, stop)
    except (ModelError, Refusal) as error:
        if isinstance(error, ModelError) and error.kind == ErrorKind.CANCELLED:
            _report(download, state=state.QUEUED)
        else:
            _report(download, state=state.FAILED, error=error.message)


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
