"""Small JSON documents that carry the store's format version."""

import json
from io import BytesIO
from typing import Any

from gardenpath.errors import DamagedError, GardenpathError
from gardenpath.store.objects import Objects

FORMAT = 1


def write_record(objects: Objects, key: str, record: dict[str, Any]) -> None:
    objects.write(key, BytesIO(json.dumps({"format": FORMAT, **record}, indent=1).encode()))


def read_record(objects: Objects, key: str) -> dict[str, Any] | None:
    data = objects.read(key)
    if data is None:
        return None
    try:
        record: dict[str, Any] = json.loads(data)
        version = record.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(
            f"{objects.url}/{key} is damaged. Restore it from a backup, or delete it and run again"
        ) from error
    if version != FORMAT:
        raise GardenpathError(f"{objects.url}/{key} has format {version}, which needs a newer gardenpath")
    return record
