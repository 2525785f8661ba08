"""What the store knows of a sweep: its checkpoints, and how far each run has come."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from gardenpath.store.blobs import digest_of
from gardenpath.store.names import check_name
from gardenpath.store.operations import Operation
from gardenpath.store.records import read_record, write_record
from gardenpath.store.results import Recipe
from gardenpath.trainer.runs import Run, unfold
from gardenpath.v1.trainer_pb2 import Checkpoint, PreparedCorpus, SweepStatus

METHOD = 5
_REQUESTS_AT_ONCE = 8


class Ledger:
    def __init__(self, operation: Operation, method: int = METHOD) -> None:
        self._method = method
        self.operation, self.store, self.sweep = operation, operation.store, operation.request
        corpus = self.store.results.get(self.sweep.corpus)
        self.corpus, self.prepared = corpus.blobs["corpus"], corpus.summary_as(PreparedCorpus)
        self.runs = unfold(self.sweep, self.prepared.sentences)
        for run in self.runs[-len(self.sweep.networks) :]:
            check_name(self.name(run, run.training.sentences))
        self._stored: dict[str, Checkpoint] = {}

    def name(self, run: Run, sentences: int) -> str:
        return f"{self.sweep.name}/{run.network.name}/seed-{run.seed}/{sentences}"

    def recipe(self, run: Run, sentences: int) -> Recipe:
        # Earlier checkpoints cut batches short, and so bear on the weights.
        stops = [stop for stop in run.training.checkpoints if stop <= sentences]
        return Recipe("checkpoint", self._method, run.settings | {"stops": stops}, {"corpus": self.corpus})

    def checkpoint(self, run: Run, sentences: int, *, look: bool = True) -> Checkpoint:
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
        if look and (result := self.store.results.find(self.recipe(run, sentences).key)):
            checkpoint.MergeFrom(result.summary_as(Checkpoint))
            self._stored[name] = checkpoint
        return checkpoint

    def missing(self, run: Run) -> list[int]:
        return list(self._missing_among(run, run.training.checkpoints))

    def sentences_left(self, run: Run) -> int:
        """A run goes on from where it was stopped, unless it has lost a checkpoint from before that."""
        stops = run.training.checkpoints
        if (first := next(self._missing_among(run, stops), None)) is None:
            return 0
        last, seen = next(self._missing_among(run, reversed(stops)), first), self._progress(run)
        return last - (seen if seen < first else 0)

    def publish(self, run: Run, sentences: int) -> None:
        key = self.recipe(run, sentences).key
        self.store.names(self.operation.user).point(self.name(run, sentences), "checkpoint", key)

    def publish_all(self) -> None:
        """Another sweep may have trained some of the checkpoints, under other names."""
        places = [(run, stop) for run in self.runs for stop in run.training.checkpoints]
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(self.publish, *zip(*places, strict=True)))

    def status(self) -> SweepStatus:
        """DONE or else STOPPED: whether something is working on it is for the scheduler to say."""
        begun = set(self.store.objects.keys("runs/"))

        def of_run(run: Run) -> tuple[list[Checkpoint], int]:
            checkpoints: list[Checkpoint] = []
            for stop in run.training.checkpoints:  # They are made in order, so none follows one that is missing.
                checkpoints.append(self.checkpoint(run, stop, look=not checkpoints or bool(checkpoints[-1].digest)))
            done = max((checkpoint.sentences for checkpoint in checkpoints if checkpoint.digest), default=0)
            if done < run.training.sentences and f"runs/{self.run_key(run)}.json" in begun:
                done = max(done, self._progress(run))
            return checkpoints, done

        status = SweepStatus(sentences=sum(run.training.sentences for run in self.runs))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            for checkpoints, done in pool.map(of_run, self.runs):
                status.checkpoints.extend(checkpoints)
                status.sentences_done += done
        if all(checkpoint.digest for checkpoint in status.checkpoints):
            status.state = SweepStatus.DONE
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

    def _missing_among(self, run: Run, stops: Iterable[int]) -> Iterator[int]:
        """Lazy, since each stop takes a request to the store."""
        return (stop for stop in stops if not self.checkpoint(run, stop).digest)

    def _progress(self, run: Run) -> int:
        record: dict[str, Any] = read_record(self.store.objects, f"runs/{self.run_key(run)}.json") or {}
        return int(record.get("sentences", 0))


def finished_earlier(operation: Operation) -> SweepStatus | None:
    """As a release with another method left it. Its checkpoints still open, though a new run makes others."""
    statuses = (Ledger(operation, method).status() for method in range(1, METHOD))
    return next((status for status in statuses if status.state == SweepStatus.DONE), None)


def _digest(state: bytes) -> bytes:
    return digest_of(BytesIO(state)).encode()
