"""Every failure leaves as {"error": {"code", "message"}}."""

import json
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, JsonResponse
from ninja import NinjaAPI, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from memoryapp.errors import Code, Refusal
from memoryapp.faults import cause_of
from memoryapp.text import shorten, storable_json


class Error(Schema):
    code: Code
    message: str


class ErrorReply(Schema):
    error: Error


REFUSALS = {frozenset({401, 403, 404, 409, 413, 422, 503}): ErrorReply}


class StorableJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return storable_json(json.loads(request.body))


def refused(refusal: Refusal, status: int | None = None) -> JsonResponse:
    error = {"code": refusal.code, "message": refusal.message, **refusal.details}
    if refusal.field:
        error["field"] = refusal.field
    headers = {"WWW-Authenticate": "Bearer"} if refusal.code == Code.UNAUTHORIZED else {}
    return JsonResponse({"error": error}, status=status or refusal.status, headers=headers)


def translate_errors(api: NinjaAPI) -> None:
    for kind in (Refusal, ValidationError, HttpError, RequestDataTooBig, OperationalError):
        api.add_exception_handler(kind, _handle)


def _handle(request: HttpRequest, error: Any) -> JsonResponse:
    return refused(_as_refusal(error))


def _as_refusal(error: BaseException) -> Refusal:
    match error:
        case Refusal():
            return error
        case AuthenticationError():
            return Refusal(Code.UNAUTHORIZED, "Send a token, as 'Authorization: Bearer TOKEN'.")
        case ValidationError():
            return _first_fault(error.errors[0])
        case RequestDataTooBig() | HttpError(__cause__=RequestDataTooBig()):
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            return Refusal(Code.TOO_LARGE, f"The request's body is over {limit} MB.")
        case OperationalError():
            return Refusal(Code.UNAVAILABLE, cause_of(error))
        case _:
            return Refusal(Code.INVALID, "The request's body is not valid JSON.")


def _first_fault(fault: dict[str, Any]) -> Refusal:
    place, *names = map(str, fault["loc"])
    # A body's faults are listed under the name of the view's own argument.
    field = shorten(".".join(names[1:] if place == "body" else names[-1:]), 80)
    if place == "path":
        return Refusal(Code.NOT_FOUND, "There is nothing with that id.")
    if not field:
        return Refusal(Code.INVALID, "The request's body must be a JSON object.")
    problem = "There is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return Refusal(Code.INVALID, f"'{field}': {problem}.", field=field)
