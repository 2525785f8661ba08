"""Each user's readable names for results."""

from collections.abc import Iterator
from urllib.parse import unquote

from gardenpath.errors import InputError, NotFoundError, nearest
from gardenpath.store.objects import Objects
from gardenpath.store.records import read_record, write_record

KINDS = ("checkpoint", "table")
# A byte can take three characters in a key; a file name holds 255 and an S3 key 1,024.
MAX_PART_BYTES = 80
MAX_NAME_BYTES = 250
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyz0123456789-_/")


def check_name(name: str) -> None:
    parts = [part.encode() for part in name.split("/")]
    if not name.isprintable() or not all(parts):
        raise InputError(f"the name {name[:100]!r} has an empty part or a control character")
    if len(name.encode()) > MAX_NAME_BYTES or max(map(len, parts)) > MAX_PART_BYTES:
        raise InputError(
            f"the name {name[:100]!r} is too long: the limit is {MAX_NAME_BYTES} bytes, "
            f"and {MAX_PART_BYTES} between slashes"
        )


def escaped(name: str) -> str:
    """Escapes dots, which could leave the folder, and capitals, which some file systems ignore."""
    check_name(name)
    return "".join(chr(byte) if byte in _PLAIN else f"%{byte:02x}" for byte in name.encode())


class Names:
    def __init__(self, objects: Objects, user: str) -> None:
        self._objects = objects
        self._folder = f"names/{escaped(user)}/"

    def point(self, name: str, kind: str, key: str) -> None:
        place = self._place(name, kind)
        if read_record(self._objects, place) != {"result": key}:
            write_record(self._objects, place, {"result": key})

    def remove(self, name: str, kind: str) -> None:
        self._objects.delete(self._place(name, kind))

    def resolve(self, name: str, kinds: tuple[str, ...] = KINDS) -> tuple[str, str]:
        """The kind and the key of the result that a name points at."""
        for kind in kinds:
            if record := read_record(self._objects, self._place(name, kind)):
                return kind, record["result"]
        known = [other for other, kind in self if kind in kinds]
        raise NotFoundError(f"the store has no {' or '.join(kinds)} named {name!r}; {nearest(name, known)}")

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Every name with its kind. Both are in the key, so that a listing reads no object."""
        for key in self._objects.keys(self._folder):
            name, _, kind = key.removeprefix(self._folder).rpartition(".")
            if kind in KINDS:
                yield unquote(name), kind

    def _place(self, name: str, kind: str) -> str:
        return f"{self._folder}{escaped(name)}.{kind}"
