"""The Trainer API."""

import tempfile
import time
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import grpc

from gardenpath import settings
from gardenpath.errors import GardenpathError, NotFoundError
from gardenpath.inputs.text import text_blocks
from gardenpath.rpc.guard import caller
from gardenpath.store.operations import Operation
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.trainer.ledger import Ledger, finished_earlier
from gardenpath.trainer.local import POLL_SECONDS, LocalProcesses
from gardenpath.trainer.markup import plain_text
from gardenpath.trainer.preparation import Preparation
from gardenpath.trainer.running_text import as_lines
from gardenpath.trainer.scheduler import Scheduler
from gardenpath.v1 import trainer_pb2_grpc
from gardenpath.v1.trainer_pb2 import (
    CorpusProgress,
    DetachedStudy,
    ListSweepsRequest,
    PrepareCorpusRequest,
    PreparedCorpus,
    Sweep,
    SweepId,
    SweepStatus,
    Trial,
)

CORPUS_METHOD = 2
MOST_PAUSE_SECONDS = 2


class TrainerService(trainer_pb2_grpc.TrainerServicer):
    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        self._store = store
        self._scheduler = scheduler

    def PrepareCorpus(self, request: PrepareCorpusRequest, context: grpc.ServicerContext) -> Iterator[CorpusProgress]:
        inputs = {
            "sources": [settings.resolved(source, without=("file",)) for source in request.corpus.sources],
            "stimuli": settings.fingerprint(sorted(set(request.stimuli))),
        }
        recipe = Recipe("corpus", CORPUS_METHOD, settings.resolved(request.corpus, without=("sources",)), inputs)
        if result := self._store.results.find(recipe.key):
            summary = result.summary_as(PreparedCorpus)
        else:
            summary = yield from self._prepare(request, recipe)
        yield CorpusProgress(read=1, corpus=settings.changed(summary, key=recipe.key))

    def PlanSweep(self, request: Sweep, context: grpc.ServicerContext) -> SweepStatus:
        return self._status(self._operation(request))

    def TrySweep(self, request: Sweep, context: grpc.ServicerContext) -> Trial:
        ledger = Ledger(self._operation(request))
        left = Counter[str]()
        for run in ledger.runs:
            left[run.network.name] += ledger.sentences_left(run)
        seconds = self._scheduler.trial(ledger.operation) if left.total() else {}
        return Trial(seconds=None if seconds is None else sum(seconds[name] * left[name] for name in seconds))

    def StartSweep(self, request: Sweep, context: grpc.ServicerContext) -> SweepStatus:
        ledger = Ledger(self._operation(request))
        if ledger.status().state == SweepStatus.DONE:
            ledger.operation.record()
        else:
            self._scheduler.start(ledger.operation, len(ledger.runs))
        return self._status(ledger.operation, ledger)

    def StartStudy(self, request: DetachedStudy, context: grpc.ServicerContext) -> SweepStatus:
        if not self._store.environment.get("GARDENPATH_ENDPOINT"):
            raise GardenpathError("this trainer runs no detached studies: its operator has not set GARDENPATH_ENDPOINT")
        self._scheduler.start(operation := self._operation(request), 1)
        return self._status(operation)

    def WatchSweep(self, request: SweepId, context: grpc.ServicerContext) -> Iterator[SweepStatus]:
        operation = Operation.open(self._store, caller.get(), request.id)
        ledger = Ledger(operation) if operation.kind == "sweep" else None
        while context.is_active():
            started = time.monotonic()
            status = self._status(operation, ledger)
            spent = time.monotonic() - started
            if ledger and status.state == SweepStatus.DONE:
                ledger.publish_all()
            yield status
            if status.state != SweepStatus.RUNNING:
                return
            # Looking at a large sweep must not take a core from training it.
            time.sleep(min(max(POLL_SECONDS, 30 * spent), max(MOST_PAUSE_SECONDS, 3 * spent)))

    def CancelSweep(self, request: SweepId, context: grpc.ServicerContext) -> SweepStatus:
        operation = Operation.open(self._store, caller.get(), request.id)
        operation.record(SweepStatus.CANCELLED)
        self._scheduler.cancel(operation)
        while context.is_active() and self._scheduler.activity(operation).running:
            time.sleep(POLL_SECONDS)
        return self._status(operation)

    def ListSweeps(self, request: ListSweepsRequest, context: grpc.ServicerContext) -> Iterator[SweepStatus]:
        for operation in Operation.all(self._store, caller.get()):
            with suppress(NotFoundError):  # Its corpus has been deleted.
                status = self._status(operation)
                if operation.kind == "sweep" and status.state == SweepStatus.STOPPED and not status.sentences_done:
                    status.MergeFrom(finished_earlier(operation) or SweepStatus())
                yield settings.changed(status, checkpoints=None)

    def _operation(self, request: Sweep | DetachedStudy) -> Operation:
        return Operation.of(self._store, caller.get(), request)

    def _status(self, operation: Operation, ledger: Ledger | None = None) -> SweepStatus:
        # In this order: all that a worker has stored is there by the time that it is seen to have ended.
        activity = self._scheduler.activity(operation)
        status = (ledger or Ledger(operation)).status() if operation.kind == "sweep" else SweepStatus()
        status.id, status.name, status.kind = operation.id, operation.request.name, operation.kind
        if activity.running:
            status.state, status.reason = SweepStatus.RUNNING, activity.reason
        elif status.state != SweepStatus.DONE:
            status.state, status.reason = operation.outcome()
            if status.state == SweepStatus.STOPPED and activity.reason:
                status.state, status.reason = SweepStatus.FAILED, activity.reason
        return status

    def _prepare(
        self, request: PrepareCorpusRequest, recipe: Recipe
    ) -> Generator[CorpusProgress, None, PreparedCorpus]:
        sources = request.corpus.sources
        with ExitStack() as stack:
            paths = [stack.enter_context(self._store.blobs.as_file(source.digest)) for source in sources]
            spool = stack.enter_context(tempfile.TemporaryFile())
            preparation = Preparation(request.corpus, request.stimuli, spool)
            read, split, size = 0, 0, sum(path.stat().st_size for path in paths)
            for source, path in zip(sources, paths, strict=True):
                with path.open("rb") as file:
                    blocks, is_running = as_lines(plain_text(text_blocks(file, source.file), source.file), source)
                    split += is_running
                    for block in blocks:
                        preparation.add(block, source.language)
                        yield CorpusProgress(read=(read + file.tell()) / size)
                read += path.stat().st_size
            corpus, summary = preparation.finish()
            summary.sources_split = split
            saved = Path(stack.enter_context(tempfile.TemporaryDirectory()), "corpus")
            corpus.save(saved)
            digest = self._store.blobs.add_stream(stack.enter_context(saved.open("rb")))
        self._store.results.save(recipe, summary, {"corpus": digest})
        return summary


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    scheduler: Scheduler = LocalProcesses()
    if namespace := store.environment.get("GARDENPATH_NAMESPACE"):
        from gardenpath.trainer.jobs import Jobs  # A laptop need not wait for kubernetes to load.

        scheduler = Jobs(namespace)
    with closing(scheduler):
        trainer_pb2_grpc.add_TrainerServicer_to_server(TrainerService(store, scheduler), server)
        yield
