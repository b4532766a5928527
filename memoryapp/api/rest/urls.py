"""The URLconf for everything under /api/."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from ninja import NinjaAPI

from memoryapp.api.rest import (
    categories,
    changes,
    checks,
    conversations,
    notes,
    projects,
    proposals,
    recall,
    repeats,
    review,
    settings,
)
from memoryapp.api.rest.auth import owner_token
from memoryapp.api.rest.errors import StorableJson, refused, translate_errors
from memoryapp.api.rest.idempotency import once_per_key
from memoryapp.api.rest.shapes import refusing_unknown_parameters
from memoryapp.errors import Code, Refusal
from memoryapp.faults import cause_of

api = NinjaAPI(
    title="memoryapp",
    version="1",
    description="Operations under AnyToken are open to agents. Writes accept an Idempotency-Key header.",
    auth=owner_token,
    docs_url=None,  # The interactive pages load scripts from a CDN.
    parser=StorableJson(),
)
api.add_decorator(once_per_key)
api.add_decorator(refusing_unknown_parameters)
for resource in (
    notes,
    checks,
    categories,
    projects,
    recall,
    review,
    repeats,
    proposals,
    changes,
    settings,
    conversations,
):
    api.add_router("", resource.router)
translate_errors(api)


def _outside_the_session(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required
    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = refused(Refusal(Code.INVALID, f"This address takes: {allowed}."), status=405)
            response["Allow"] = allowed
        response["Cache-Control"] = "no-store"
        return response

    return answer


_patterns, _app_name, _namespace = api.urls
for _pattern in _patterns:
    assert _pattern.callback
    _pattern.callback = _outside_the_session(_pattern.callback)

urlpatterns = [path("api/v1/", (_patterns, _app_name, _namespace))]


def handler400(request: HttpRequest, exception: Exception) -> JsonResponse:
    return refused(Refusal(Code.INVALID, "The request is malformed, or names another host."), status=400)


def handler404(request: HttpRequest, exception: Exception) -> JsonResponse:
    return refused(Refusal(Code.NOT_FOUND, "There is no such address. /api/v1/openapi.json lists them."))


def handler500(request: HttpRequest) -> JsonResponse:
    return refused(Refusal(Code.UNAVAILABLE, cause_of(sys.exception())), status=500)
