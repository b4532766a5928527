"""A signed-in session with a running app, for tests that need its pages but no browser."""

import re
from contextlib import contextmanager

import httpx2


@contextmanager
def page_session(app):
    limits = httpx2.Limits(max_connections=None)
    with httpx2.Client(base_url=app.url, timeout=120, trust_env=False, limits=limits) as session:
        session.get(app.cli("link"))
        token = re.search(r'"X-CSRFToken": "(\w+)"', session.get("/chat/").text)[1]
        session.headers["X-CSRFToken"] = token
        yield session


def start_chat(session, text):
    """The new chat's address."""
    return session.post("/chat/start/", data={"text": text}).headers["Location"]
