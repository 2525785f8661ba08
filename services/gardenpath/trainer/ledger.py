"""What the store knows of a sweep: its request, its checkpoints, and how far each run has come."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from google.protobuf import json_format

from gardenpath import settings
from gardenpath.errors import NotFoundError
from gardenpath.store.blobs import digest_of
from gardenpath.store.names import check_name, escaped
from gardenpath.store.records import read_record, write_record
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.trainer.runs import Run, unfold
from gardenpath.v1.trainer_pb2 import Checkpoint, PreparedCorpus, Sweep, SweepStatus

METHOD = 1
ID_LENGTH = 12


class Ledger:
    def __init__(self, store: Store, user: str, sweep: Sweep) -> None:
        self.store, self.user, self.sweep = store, user, sweep
        corpus = store.results.get(sweep.corpus)
        self.corpus = corpus.blobs["corpus"]
        self.runs = unfold(sweep, corpus.summary_as(PreparedCorpus).sentences)
        for run in self.runs[-len(sweep.networks) :]:
            check_name(self.name(run, run.training.sentences))
        self.id = settings.fingerprint([user, settings.resolved(sweep)])[:ID_LENGTH]
        self._stored: dict[str, Checkpoint] = {}

    @classmethod
    def open(cls, store: Store, user: str, sweep_id: str) -> "Ledger":
        record = read_record(store.objects, _record(user, sweep_id))
        if record is None:
            raise NotFoundError(f"there is no sweep {sweep_id!r}; `gardenpath status` lists them")
        return cls(store, user, json_format.ParseDict(record["sweep"], Sweep()))

    @classmethod
    def all(cls, store: Store, user: str) -> Iterator["Ledger"]:
        for key in sorted(store.objects.keys(f"sweeps/{escaped(user)}/")):
            try:
                yield cls.open(store, user, key.rpartition("/")[2].removesuffix(".json"))
            except NotFoundError:
                continue  # Its corpus has been deleted.

    def record(self, outcome: SweepStatus.State.ValueType = SweepStatus.STOPPED, reason: str = "") -> None:
        """Saves the request, and how it ended if it was cancelled or failed."""
        record = {
            "sweep": json_format.MessageToDict(self.sweep, preserving_proto_field_name=True),
            "outcome": SweepStatus.State.Name(outcome),
            "reason": reason,
        }
        write_record(self.store.objects, _record(self.user, self.id), record)

    def outcome(self) -> tuple[SweepStatus.State.ValueType, str]:
        record = read_record(self.store.objects, _record(self.user, self.id)) or {}
        return SweepStatus.State.Value(record.get("outcome", "STOPPED")), record.get("reason", "")

    def name(self, run: Run, sentences: int) -> str:
        return f"{self.sweep.name}/{run.network.name}/seed-{run.seed}/{sentences}"

    def recipe(self, run: Run, sentences: int) -> Recipe:
        # Earlier checkpoints cut batches short, and so bear on the weights.
        stops = [stop for stop in run.training.checkpoints if stop <= sentences]
        return Recipe("checkpoint", METHOD, run.settings | {"stops": stops}, {"corpus": self.corpus})

    def checkpoint(self, run: Run, sentences: int) -> Checkpoint:
        """Its digest is empty until it is stored."""
        name = self.name(run, sentences)
        if name in self._stored:
            return self._stored[name]
        checkpoint = Checkpoint(
            name=name,
            network=run.network.name,
            seed=run.seed,
            sentences=sentences,
            learning_rate=run.training.learning_rate,
        )
        if result := self.store.results.find(self.recipe(run, sentences).key):
            checkpoint.MergeFrom(result.summary_as(Checkpoint))
            self._stored[name] = checkpoint
        return checkpoint

    def missing(self, run: Run) -> list[int]:
        return [stop for stop in run.training.checkpoints if not self.checkpoint(run, stop).digest]

    def publish(self, run: Run, sentences: int) -> None:
        key = self.recipe(run, sentences).key
        self.store.names(self.user).point(self.name(run, sentences), "checkpoint", key)

    def status(self, *, running: bool) -> SweepStatus:
        status = SweepStatus(id=self.id, name=self.sweep.name)
        for run in self.runs:
            checkpoints = [self.checkpoint(run, stop) for stop in run.training.checkpoints]
            status.checkpoints.extend(checkpoints)
            status.sentences += run.training.sentences
            finished = all(checkpoint.digest for checkpoint in checkpoints)
            status.sentences_done += run.training.sentences if finished else self._progress(run)
        if running:
            status.state = SweepStatus.RUNNING
        elif all(checkpoint.digest for checkpoint in status.checkpoints):
            status.state = SweepStatus.DONE
        else:
            status.state, status.reason = self.outcome()
        return status

    def run_key(self, run: Run) -> str:
        return self.recipe(run, run.training.sentences).key

    def report_progress(self, run: Run, sentences: int) -> None:
        write_record(self.store.objects, f"runs/{self.run_key(run)}.json", {"sentences": sentences})

    def save_state(self, run: Run, state: bytes) -> None:
        """Kept under the run's key, since each state replaces the last; its digest goes before it."""
        self.store.objects.write(f"runs/{self.run_key(run)}.state", BytesIO(_digest(state) + state))

    def saved_state(self, run: Run) -> bytes | None:
        """None too if it is damaged: the run then starts over, to the same result."""
        saved = self.store.objects.read(f"runs/{self.run_key(run)}.state") or b""
        return saved[64:] if saved[:64] == _digest(saved[64:]) else None

    def forget_state(self, run: Run) -> None:
        for extension in ("state", "json"):
            self.store.objects.delete(f"runs/{self.run_key(run)}.{extension}")

    def _progress(self, run: Run) -> int:
        record: dict[str, Any] = read_record(self.store.objects, f"runs/{self.run_key(run)}.json") or {}
        return int(record.get("sentences", 0))


def _record(user: str, sweep_id: str) -> str:
    return f"sweeps/{escaped(user)}/{escaped(sweep_id)}.json"


def _digest(state: bytes) -> bytes:
    return digest_of(BytesIO(state)).encode()
