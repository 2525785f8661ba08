"""Small JSON documents that carry the store's format version, and a checksum."""

import hashlib
import json
from io import BytesIO
from typing import Any

from gardenpath.errors import DamagedError, GardenpathError
from gardenpath.store.objects import Objects

FORMAT = 1


def write_record(objects: Objects, key: str, record: dict[str, Any]) -> None:
    objects.write(
        key, BytesIO(json.dumps({"format": FORMAT, **record, "sha256": _checksum(record)}, indent=1).encode())
    )


def read_record(objects: Objects, key: str) -> dict[str, Any] | None:
    data = objects.read(key)
    if data is None:
        return None
    damaged = DamagedError(f"{objects.url}/{key} is damaged. Restore it from a backup, or delete it and run again")
    try:
        record: dict[str, Any] = json.loads(data)
        version, checksum = record.pop("format"), record.pop("sha256", None)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged from error
    if version != FORMAT:
        raise GardenpathError(f"{objects.url}/{key} has format {version}, which needs a newer gardenpath")
    # The format allows a record without a checksum.
    if checksum not in (None, _checksum(record)):
        raise damaged
    return record


def _checksum(record: dict[str, Any]) -> str:
    """One changed digit leaves valid JSON, and a wrong number."""
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()
