"""What the store needs from a folder or a bucket."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, Protocol


class Objects(Protocol):
    """Bytes under keys such as `blobs/ab/abc…`. A write is seen whole or not at all, and the last one wins."""

    url: str
    locks: Path
    """Where the processes of this machine keep their file locks on this store."""

    def write(self, key: str, source: BinaryIO) -> None:
        """Stores the whole of a seekable stream."""

    def read(self, key: str) -> bytes | None: ...

    def as_file(self, key: str) -> AbstractContextManager[Path | None]:
        """The object as a file that must not be changed."""

    def exists(self, key: str) -> bool: ...

    def keys(self, folder: str) -> Iterator[str]:
        """All keys below a folder, which is given with its closing slash, in no fixed order."""

    def unfinished(self) -> Iterator[str]:
        """The keys of what was being written when a process was killed."""

    def delete(self, key: str) -> None: ...
