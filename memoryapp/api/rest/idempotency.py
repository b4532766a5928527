"""A write that is sent again with the same Idempotency-Key gets its first answer, and happens once."""

import functools
import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone
from ninja import Status
from ninja.responses import NinjaJSONEncoder

from memoryapp import limits
from memoryapp.api.rest.auth import ApiRequest
from memoryapp.errors import Code, Refusal
from memoryapp.memory.validation import within
from memoryapp.models import StoredReply
from memoryapp.models.transactions import write_transaction
from memoryapp.text import storable

KEPT_FOR = timedelta(hours=24)
# A first try that has not answered by then died with its process.
ABANDONED_AFTER = timedelta(seconds=30)
UNANSWERED = 0


def idempotency_key(request: ApiRequest) -> str:
    key = storable(request.headers.get("Idempotency-Key", ""))
    return within(key, limits.IDEMPOTENCY_KEY_LENGTH, field="Idempotency-Key")


def once_per_key(operation: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(operation)
    def run(request: ApiRequest, **arguments: Any) -> Any:
        if request.method == "GET" or not (key := idempotency_key(request)):
            return operation(request, **arguments)
        stored = _claim(request, key)
        if stored.status != UNANSWERED:
            return Status(stored.status, json.loads(stored.body))
        try:
            result = operation(request, **arguments)
        except Exception:
            with write_transaction():
                stored.delete()
            raise
        reply = result if isinstance(result, Status) else Status(200, result)
        with write_transaction():
            body = json.dumps(reply.value, cls=NinjaJSONEncoder)
            StoredReply.objects.filter(pk=stored.pk).update(status=reply.status_code, body=body)
        return reply

    return run


def _claim(request: ApiRequest, key: str) -> StoredReply:
    """The stored answer, or an unanswered row that is ours to fill. Waits for a first try that is running."""
    digest = hashlib.sha256(
        f"{request.method} {request.get_full_path()}\n".encode() + request.body
    ).hexdigest()
    replies = request.agent.stored_replies
    while True:
        now = timezone.now()
        with write_transaction():
            replies.filter(created_at__lt=now - KEPT_FOR).delete()
            replies.filter(key=key, status=UNANSWERED, created_at__lt=now - ABANDONED_AFTER).delete()
            stored, ours = replies.get_or_create(
                key=key, defaults={"request_digest": digest, "status": UNANSWERED}
            )
        if stored.request_digest != digest:
            raise Refusal(
                Code.CONFLICT, "That Idempotency-Key was used for a different request. Use a new key."
            )
        if ours or stored.status != UNANSWERED:
            return stored
        time.sleep(0.05)
