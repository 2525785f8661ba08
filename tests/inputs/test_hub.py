"""Downloads from a small hub of the test's own."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT, CONFIG = "a" * 40, b'{"model_type": "gpt2"}'
PIN = """
import time
from gardenpath.errors import GardenpathError
from gardenpath.inputs.hub import pin

time.sleep = lambda _: None  # Between the library's retries.
try:
    name, folder = pin("some/model")
    print(name, (folder / "config.json").read_text())
except GardenpathError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(CONFIG, sent=0)

    def do_GET(self):
        if "/resolve/" in self.path:
            self.answer(CONFIG, sent=0 if self.server.breaks_off else None)
        elif "/tree/" in self.path:
            listing = [{"type": "file", "path": "config.json", "size": len(CONFIG), "oid": COMMIT}]
            self.answer(json.dumps(listing).encode())
        else:
            self.answer(json.dumps({"id": "some/model", "sha": COMMIT}).encode())

    def answer(self, body, sent=None):
        self.send_response(200)
        for name, value in {"Content-Length": len(body), "ETag": COMMIT, "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.breaks_off = False
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def pinned(hub, home, **variables):
    """In a process of its own, since the library reads its settings once."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(home), **variables}
    return subprocess.check_output([sys.executable, "-c", PIN], env=environment, text=True, timeout=60).strip()


@pytest.mark.parametrize("timeout", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_timeout_of_many_years_is_just_a_long_one(hub, tmp_path, timeout):
    assert pinned(hub, tmp_path, **{timeout: str(10**9)}) == f"some/model@{COMMIT} {CONFIG.decode()}"


def test_a_download_that_breaks_off_is_reported_and_works_the_next_time(hub, tmp_path):
    hub.breaks_off = True
    assert pinned(hub, tmp_path).startswith("cannot download 'some/model' from the Hugging Face hub")
    hub.breaks_off = False
    assert pinned(hub, tmp_path) == f"some/model@{COMMIT} {CONFIG.decode()}"
