from io import BytesIO

import httpx2
import pytest
from django.core.handlers.asgi import ASGIRequest
from django.urls import reverse

from memoryapp.api import short_cut
from tests.support.notes import save

DRY_RUN = b'{"message": "hello", "dry_run": true}'


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (DRY_RUN, {}, 200),
        (DRY_RUN, {"Authorization": "Bearer wrong"}, 401),
        (DRY_RUN, {"Host": "elsewhere.example"}, 400),
        (b'{"message": 3}', {}, 422),
    ],
)
def test_the_short_cut_answers_as_the_long_way_does(site, memory, api, body, headers, status):
    save(memory, "Call me Skipper")
    headers = {"Authorization": f"Bearer {api.token}", "Content-Type": "application/json", **headers}
    with httpx2.Client(base_url=site, headers=headers, timeout=60, trust_env=False) as client:
        # A chunked body has no stated length, and goes the long way.
        short, long = (client.post("/api/v1/recall", content=content) for content in (body, iter([body])))
    assert short.status_code == status
    assert short.headers.keys() == long.headers.keys()
    assert (long.status_code, long.content) == (status, short.content)


def test_the_thread_can_make_links_to_pages_afterwards(memory):
    inbox = reverse("inbox")
    scope = {"method": "POST", "path": "/api/v1/recall", "headers": [(b"host", b"localhost")]}
    assert short_cut._respond(ASGIRequest(scope, BytesIO())).status_code == 401
    assert reverse("inbox") == inbox
