import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from gardenpath.errors import DamagedError, InputError
from gardenpath.inputs import datasets


def test_every_data_set_matches_its_checksum(data):
    assert all(datasets.locate(f"dataset:{name}", data) for name in datasets._catalogue())


def test_a_misspelt_data_set_gets_the_nearest_name(tmp_path):
    with pytest.raises(InputError, match="did you mean 'frank2015-eeg'"):
        datasets.locate("dataset:frank-eeg", tmp_path)


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    monkeypatch.delenv("GARDENPATH_DATA")
    (tmp_path / "words.txt").write_bytes(b"words")
    digest = hashlib.sha256(b"words").hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/words.txt"
        with pytest.raises(DamagedError, match="SHA-256"):
            datasets._fetch("set/words.txt", url, "0" * 64)
        datasets._fetch("set/words.txt", url, digest)
        server.shutdown()
    assert datasets._fetch("set/words.txt", url, digest).read_bytes() == b"words"
