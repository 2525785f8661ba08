"""Results: a manifest, written after its blobs, under the hash of everything that determines it."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from gardenpath.errors import NotFoundError
from gardenpath.settings import fingerprint
from gardenpath.store.blobs import Blobs, checked_digest
from gardenpath.store.objects import Objects
from gardenpath.store.records import read_record, write_record

RECORDED_PACKAGES = ("gardenpath", "numpy", "scipy", "torch")


@dataclass(frozen=True)
class Recipe:
    kind: str
    method: int
    """Raised whenever the same settings and inputs come to give another result."""
    settings: Mapping[str, Any]
    inputs: Mapping[str, Any]

    @cached_property
    def key(self) -> str:
        return fingerprint(asdict(self))


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]
    blobs: Mapping[str, str] = field(default_factory=dict)

    def summary_as[M: Message](self, kind: type[M]) -> M:
        return json_format.ParseDict(self.summary, kind(), ignore_unknown_fields=True)


class Results:
    def __init__(self, objects: Objects, blobs: Blobs) -> None:
        self._objects = objects
        self._blobs = blobs

    def save(self, recipe: Recipe, summary: Message, blobs: Mapping[str, str], **provenance: object) -> None:
        manifest = asdict(recipe) | {
            "blobs": blobs,
            "summary": json_format.MessageToDict(summary, preserving_proto_field_name=True),
            "provenance": _versions() | {"time": datetime.now(UTC).isoformat(timespec="seconds")} | provenance,
        }
        write_record(self._objects, _manifest(recipe.key), manifest)

    def find(self, key: str) -> Result | None:
        """None unless the result is there whole, so that one which lost a blob is made again."""
        manifest = read_record(self._objects, _manifest(key))
        if manifest is None or not all(digest in self._blobs for digest in manifest["blobs"].values()):
            return None
        return Result(manifest["summary"], manifest["blobs"])

    def get(self, key: str) -> Result:
        if result := self.find(key):
            return result
        raise NotFoundError(f"the store has no result {key}")

    def once[M: Message](
        self,
        recipe: Recipe,
        kind: type[M],
        compute: Callable[[], tuple[M, Mapping[str, str]]],
        *,
        stored_only: bool = False,
    ) -> M:
        """The stored summary; or else computes a summary and its blobs, and stores them."""
        if result := self.get(recipe.key) if stored_only else self.find(recipe.key):
            return result.summary_as(kind)
        summary, blobs = compute()
        self.save(recipe, summary, blobs)
        return summary


def _manifest(key: str) -> str:
    return f"results/{checked_digest(key)[:2]}/{key}.json"


@cache
def _versions() -> dict[str, object]:
    installed = [found for name in RECORDED_PACKAGES for found in metadata.distributions(name=name)]
    versions = {package.name: package.version for package in installed}
    return {"versions": versions | {"python": platform.python_version()}, "machine": platform.machine()}
