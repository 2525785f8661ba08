"""Objects as files below a folder."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_PARTIAL = ".{}.partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is wholly on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(_PARTIAL.format(secrets.token_hex(8)))
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root.expanduser().resolve()
        self.url = str(self._root)
        self.locks = self._root / "locks"

    def write(self, key: str, source: BinaryIO) -> None:
        source.seek(0)
        with replacing(self._root / key) as file:
            shutil.copyfileobj(source, file, 1 << 20)

    def read(self, key: str) -> bytes | None:
        try:
            return (self._root / key).read_bytes()
        except FileNotFoundError:
            return None

    @contextmanager
    def as_file(self, key: str) -> Iterator[Path | None]:
        yield self._root / key if self.exists(key) else None

    def exists(self, key: str) -> bool:
        return (self._root / key).is_file()

    def keys(self, folder: str) -> Iterator[str]:
        for parent, _, files in os.walk(self._root / folder):
            place = Path(parent).relative_to(self._root).as_posix()
            yield from (f"{place}/{file}" for file in files if not file.startswith("."))

    def unfinished(self) -> Iterator[str]:
        return (path.relative_to(self._root).as_posix() for path in self._root.rglob(_PARTIAL.format("?" * 16)))

    def delete(self, key: str) -> None:
        (self._root / key).unlink(missing_ok=True)
