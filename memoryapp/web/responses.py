"""How a view tells the page what happened. static/js/shell/feedback.js is the other end."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, reswap, trigger_client_event

from memoryapp.errors import Refusal
from memoryapp.models import Change
from memoryapp.web.access import PageRequest

P = ParamSpec("P")


def announce(response: HttpResponse, message: str) -> HttpResponse:
    """Say it to screen readers only."""
    return _tell_page(response, "announce", message=message)


def toast(
    response: HttpResponse, message: str, *, undo_url: str = "", at: datetime | None = None
) -> HttpResponse:
    """Show it for a few seconds. The browser ends the sentence with `at`, in the user's time zone."""
    return _tell_page(response, "toast", message=message, undoUrl=undo_url, at=at)


def close_dialog(response: HttpResponse) -> HttpResponse:
    return _tell_page(response, "close-dialog")


def done(
    request: PageRequest, message: str, *, undo_url: str = "", at: datetime | None = None, show_url: str = ""
) -> HttpResponse:
    """A change was made: close the dialog, confirm it, and let the live parts of the page refresh.

    `show_url` is another address of the same page, which the browser moves to first.
    """
    if not request.htmx:
        messages.success(
            request, f"{message} {request.memory.local(at):%d %b %Y, %H:%M %Z}." if at else message
        )
        return _back(request)
    response = toast(close_dialog(HttpResponse(status=204)), message, undo_url=undo_url, at=at)
    request.memory.refresh_from_db(fields=["revision"])
    return _tell_page(response, "revised", revision=request.memory.revision, showUrl=show_url)


def go_to(request: PageRequest, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def undo_url_for(change: Change | None) -> str:
    """Where a toast's Undo takes back the change, with the rest of its batch."""
    if change and change.batch_id:
        return reverse("activity-undo-batch", args=[change.batch_id])
    return reverse("activity-undo", args=[change.pk]) if change else ""


def refused(request: PageRequest, refusal: Refusal) -> HttpResponse:
    """Give the reason beside the control that was used, and leave the page as it is."""
    if not request.htmx:
        messages.error(request, refusal.message)
        return _back(request)
    detail = {"message": refusal.message} | (
        {"canConfirm": True} if refusal.details.get("can_confirm") else {}
    )
    return trigger_client_event(reswap(HttpResponse(), "none"), "refused", detail)


def shows_refusals(
    view: Callable[Concatenate[PageRequest, P], HttpResponse],
) -> Callable[..., HttpResponse]:
    @wraps(view)
    def wrapper(request: PageRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            return refused(request, refusal)

    return wrapper


def add_refusal(form: BaseForm, refusal: Refusal) -> None:
    form.add_error(refusal.field if refusal.field in form.fields else None, refusal.message)


def _tell_page(response: HttpResponse, event: str, **detail: Any) -> HttpResponse:
    # Sent to the body, because the control that asked may have left the page by then.
    return trigger_client_event(response, event, {**detail, "target": "body"})


def _back(request: PageRequest) -> HttpResponse:
    referrer = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(referrer, allowed_hosts={request.get_host()})
    return redirect(referrer if is_ours else "memory")
