import asyncio

import pytest
from django.conf import settings

from memoryapp.web.body_limit import MEGABYTE, with_body_limit


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("path", "signed_in", "outcome"),
    [
        ("/inspector/nonsense", False, 413),
        ("/inspector/nonsense", True, 413),
        ("/inspector/upload/", False, 413),
        ("/inspector/upload/", True, "read"),
    ],
)
def test_a_large_body_is_read_only_for_a_users_upload(owner_client, path, signed_in, outcome):
    name = settings.SESSION_COOKIE_NAME
    cookie = f"{name}={owner_client.cookies[name].value if signed_in else 'made-up-key'}"
    headers = [(b"content-length", b"%d" % (100 * MEGABYTE)), (b"cookie", cookie.encode())]
    seen = []

    async def application(*_):
        seen.append("read")

    async def send(message):
        seen.append(message.get("status"))

    asyncio.run(
        with_body_limit(application)({"method": "POST", "path": path, "headers": headers}, None, send)
    )
    assert seen[0] == outcome
