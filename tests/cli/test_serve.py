import socket
import stat
import threading

import httpx2
import pytest

from tests.support.model_server import Answer
from tests.support.pages_over_http import page_session


def test_an_empty_home_is_served_with_a_link_that_works_once(empty_app):
    app = empty_app.start()

    first, second = (httpx2.get(app.printed_link, trust_env=False) for _ in range(2))

    assert (first.status_code, second.status_code) == (302, 403)
    assert stat.S_IMODE(app.home.stat().st_mode) == 0o700
    assert app.cli("link").startswith(f"{app.url}/sign-in/")
    assert (
        httpx2.get(f"{app.url}/healthz", headers={"Host": "example.test"}, trust_env=False).status_code == 400
    )
    assert app.stop() == 0
    assert not list((app.home / "servers").iterdir())


def test_a_port_in_use_and_a_public_host_are_refused_in_one_line(app):
    with socket.create_server(("127.0.0.1", app.port)):
        in_use = app.run("--port", app.port)
    public = app.run("--host", "0.0.0.0")

    assert (in_use.returncode, public.returncode) == (1, 1)
    assert f"Port {app.port} is in use" in in_use.stderr
    assert "MEMORYAPP_MODE=team" in public.stderr
    assert in_use.stderr.count("\n") == public.stderr.count("\n") == 1


def test_shutdown_hangs_up_on_a_gateway_stream_and_logs_no_fault(app, model_server):
    model_server.script(Answer("One two", hold=threading.Event()))
    with page_session(app.start()) as pages:
        pages.post(
            "/agents/gateways/new/other/", data={"name": "main", "api": "openai", "url": model_server.url()}
        )
    headers = {"X-Memoryapp-Token": app.cli("token", "create", "Editor")}
    body = {"model": "m", "messages": [{"role": "user", "content": "Count"}], "stream": True}
    url = f"{app.url}/gateway/main/v1/chat/completions"

    with httpx2.stream("POST", url, json=body, headers=headers, timeout=60, trust_env=False) as response:
        lines = response.iter_lines()
        assert any("One" in line for line in lines)
        assert app.stop() == 0
        with pytest.raises(httpx2.RemoteProtocolError):
            list(lines)

    assert "ERROR" not in app.log
