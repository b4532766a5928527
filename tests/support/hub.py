"""A stand-in for the Hugging Face hub on loopback, for downloads that fail or stall."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if self.path.startswith("/api/models/"):
            listing = {"id": "maker/tiny-GGUF", "siblings": [{"rfilename": name} for name in hub.files]}
            content = json.dumps(listing).encode()
        else:
            content = hub.files.get(self.path.partition("/resolve/")[2].partition("/")[2])
        self.send_response(403 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET" and content:
            hub.may_send.wait()
            with suppress(ConnectionError):
                self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Put files in `hub.files`; every repository has them. Clear `hub.may_send` to stall."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.may_send = {}, threading.Event()
        server.may_send.set()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("MEMORYAPP_HOME", str(tmp_path))
        for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_CACHE"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.may_send.set()
        server.shutdown()
