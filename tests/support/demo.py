"""`memoryapp demo`, running."""

import re
from contextlib import contextmanager

from tests.support.site import wait_until


@contextmanager
def running_demo(app):
    """Gives its sign-in link."""
    app.process = app.spawn("demo", "--no-browser", "--port", app.port)
    wait_until(lambda: app.process.poll() is not None or re.search("Sign in.*\n", app.log), seconds=120)
    assert app.process.poll() is None, app.log
    yield app.printed_link
    app.stop()
