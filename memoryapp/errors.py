"""The one error that services raise. Each way in translates it for its own protocol."""

from enum import StrEnum
from typing import Any


class Code(StrEnum):
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"
    MEMORY_OFF = "memory_off"
    SAVES_OFF = "saves_off"
    READ_ONLY = "read_only"
    SECRET = "secret"
    FIGURES = "figures"
    DENIED_BEFORE = "denied_before"
    NOT_FOUND = "not_found"
    STALE_VERSION = "stale_version"
    OVER_BUDGET = "over_budget"
    ALREADY_DECIDED = "already_decided"
    CANNOT_UNDO = "cannot_undo"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    TOO_LARGE = "too_large"
    INVALID = "invalid"
    TOO_LONG = "too_long"
    LIMIT_REACHED = "limit_reached"
    NO_PROJECT = "no_project"
    UNAVAILABLE = "unavailable"


HTTP_STATUS = {
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.MEMORY_OFF: 403,
    Code.SAVES_OFF: 403,
    Code.READ_ONLY: 403,
    Code.SECRET: 403,
    Code.FIGURES: 403,
    Code.DENIED_BEFORE: 403,
    Code.NOT_FOUND: 404,
    Code.STALE_VERSION: 409,
    Code.OVER_BUDGET: 409,
    Code.ALREADY_DECIDED: 409,
    Code.CANNOT_UNDO: 409,
    Code.DUPLICATE: 409,
    Code.CONFLICT: 409,
    Code.TOO_LARGE: 413,
    Code.INVALID: 422,
    Code.TOO_LONG: 422,
    Code.LIMIT_REACHED: 422,
    Code.NO_PROJECT: 422,
    Code.UNAVAILABLE: 503,
}


class Refusal(Exception):
    """Something was not done. The message gives the cause and the next step, in plain words."""

    def __init__(self, code: Code, message: str, *, field: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.field = field
        self.details = details

    @property
    def notice(self) -> str:
        """For the user, where the message is worded for an agent."""
        return str(self.details.get("notice", self.message))

    @property
    def status(self) -> int:
        return HTTP_STATUS[self.code]
