import httpx2
import pytest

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
def test_recall_answers_alike_whether_or_not_the_body_is_chunked(site, memory, api, body, headers, status):
    save(memory, "Call me Skipper")
    headers = {"Authorization": f"Bearer {api.token}", "Content-Type": "application/json", **headers}
    with httpx2.Client(base_url=site, headers=headers, timeout=60, trust_env=False) as client:
        whole, chunked = (client.post("/api/v1/recall", content=content) for content in (body, iter([body])))
    assert whole.status_code == status
    assert whole.headers.keys() == chunked.headers.keys()
    assert (chunked.status_code, chunked.content) == (status, whole.content)
