"""The record of a long operation: what a user asked for, and how it ended if no result shows that."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format

from gardenpath import settings
from gardenpath.errors import NotFoundError
from gardenpath.store.names import escaped
from gardenpath.store.records import read_record, write_record
from gardenpath.store.store import Store
from gardenpath.v1.trainer_pb2 import DetachedStudy, Sweep, SweepStatus

ID_LENGTH = 12
HOPELESS = 42
"""The exit status of a process that has recorded a failure which another try would repeat."""
_REQUESTS: dict[str, Any] = {"sweep": Sweep, "study": DetachedStudy}


@dataclass(frozen=True)
class Operation:
    store: Store
    user: str
    request: Any
    """A Sweep or a DetachedStudy."""
    id: str

    @classmethod
    def of(cls, store: Store, user: str, request: Sweep | DetachedStudy) -> Operation:
        return cls(store, user, request, settings.fingerprint([user, settings.resolved(request)])[:ID_LENGTH])

    @classmethod
    def open(cls, store: Store, user: str, id: str) -> Operation:
        record = read_record(store.objects, _key(user, id))
        if record is None:
            raise NotFoundError(f"there is no sweep {id!r}; `gardenpath status` lists them")
        return cls(store, user, json_format.ParseDict(record["request"], _REQUESTS[record["kind"]]()), id)

    @classmethod
    def all(cls, store: Store, user: str) -> Iterator[Operation]:
        for key in sorted(store.objects.keys(f"operations/{escaped(user)}/")):
            yield cls.open(store, user, key.rpartition("/")[2].removesuffix(".json"))

    @property
    def kind(self) -> str:
        return "sweep" if isinstance(self.request, Sweep) else "study"

    def record(self, outcome: SweepStatus.State.ValueType = SweepStatus.STOPPED, reason: str = "") -> None:
        record = {
            "kind": self.kind,
            "request": json_format.MessageToDict(self.request, preserving_proto_field_name=True),
            "outcome": SweepStatus.State.Name(outcome),
            "reason": reason,
        }
        write_record(self.store.objects, _key(self.user, self.id), record)

    def outcome(self) -> tuple[SweepStatus.State.ValueType, str]:
        record = read_record(self.store.objects, _key(self.user, self.id)) or {}
        return SweepStatus.State.Value(record.get("outcome", "STOPPED")), record.get("reason", "")


def _key(user: str, id: str) -> str:
    return f"operations/{escaped(user)}/{escaped(id)}.json"
