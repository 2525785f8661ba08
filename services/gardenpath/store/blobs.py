"""Bytes named by their SHA-256, and checked against it whenever they are read."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from gardenpath.errors import DamagedError, InputError, NotFoundError
from gardenpath.store.objects import Objects


def checked_digest(digest: str) -> str:
    """Requests carry digests and keys, which become parts of paths."""
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError(f"{digest[:80]!r} is not a SHA-256 digest")
    return digest


def digest_of(stream: Any) -> str:
    stream.seek(0)
    return hashlib.file_digest(stream, "sha256").hexdigest()


class Blobs:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def add(self, data: bytes) -> str:
        return self.add_stream(BytesIO(data))

    def add_stream(self, stream: Any) -> str:
        """Stores the whole of a seekable stream, and returns its digest."""
        digest = digest_of(stream)
        if digest not in self:
            self._objects.write(_key(digest), stream)
        return digest

    def __contains__(self, digest: str) -> bool:
        return self._objects.exists(_key(digest))

    def read(self, digest: str) -> bytes:
        data = self._objects.read(_key(digest))
        if data is None:
            raise _missing(digest)
        self._verify(digest, BytesIO(data))
        return data

    @contextmanager
    def as_file(self, digest: str) -> Iterator[Path]:
        with self._objects.as_file(_key(digest)) as path:
            if path is None:
                raise _missing(digest)
            with path.open("rb") as file:
                self._verify(digest, file)
            yield path

    def _verify(self, digest: str, stream: Any) -> None:
        if digest_of(stream) != digest:
            raise DamagedError(
                f"{self._objects.url}/{_key(digest)} is damaged: its bytes do not match its name. "
                "Restore it from a backup, or delete it and run again to make it anew"
            )


def _key(digest: str) -> str:
    return f"blobs/{checked_digest(digest)[:2]}/{digest}"


def _missing(digest: str) -> NotFoundError:
    return NotFoundError(f"the store has no blob {digest}")
