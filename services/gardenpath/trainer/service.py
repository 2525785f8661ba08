"""The Trainer API."""

import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import grpc

from gardenpath import settings
from gardenpath.inputs.text import text_blocks
from gardenpath.rpc.guard import caller
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.local import POLL_SECONDS, LocalSweeps
from gardenpath.trainer.preparation import Preparation
from gardenpath.v1 import trainer_pb2_grpc
from gardenpath.v1.trainer_pb2 import (
    CorpusProgress,
    ListSweepsRequest,
    PrepareCorpusRequest,
    PreparedCorpus,
    Sweep,
    SweepId,
    SweepStatus,
)

CORPUS_METHOD = 1


class TrainerService(trainer_pb2_grpc.TrainerServicer):
    def __init__(self, store: Store, sweeps: LocalSweeps) -> None:
        self._store = store
        self._sweeps = sweeps

    def PrepareCorpus(self, request: PrepareCorpusRequest, context: grpc.ServicerContext) -> Iterator[CorpusProgress]:
        inputs = {
            "sources": [[source.digest, source.language] for source in request.corpus.sources],
            "stimuli": settings.fingerprint(sorted(set(request.stimuli))),
        }
        recipe = Recipe("corpus", CORPUS_METHOD, settings.resolved(request.corpus, without=("sources",)), inputs)
        if result := self._store.results.find(recipe.key):
            summary = result.summary_as(PreparedCorpus)
        else:
            summary = yield from self._prepare(request, recipe)
        yield CorpusProgress(read=1, corpus=settings.changed(summary, key=recipe.key))

    def PlanSweep(self, request: Sweep, context: grpc.ServicerContext) -> SweepStatus:
        return self._status(Ledger(self._store, caller.get(), request))

    def StartSweep(self, request: Sweep, context: grpc.ServicerContext) -> SweepStatus:
        ledger = Ledger(self._store, caller.get(), request)
        self._sweeps.start(ledger)
        return self._status(ledger)

    def WatchSweep(self, request: SweepId, context: grpc.ServicerContext) -> Iterator[SweepStatus]:
        ledger = Ledger.open(self._store, caller.get(), request.id)
        while context.is_active():
            started = time.monotonic()
            status = self._status(ledger)
            spent = time.monotonic() - started
            yield status
            if status.state != SweepStatus.RUNNING:
                return
            # Looking at a large sweep must not take a core from training it.
            pause = time.monotonic() + max(POLL_SECONDS, 50 * spent)
            while time.monotonic() < pause and context.is_active() and self._sweeps.is_running(ledger):
                time.sleep(POLL_SECONDS)

    def CancelSweep(self, request: SweepId, context: grpc.ServicerContext) -> SweepStatus:
        ledger = Ledger.open(self._store, caller.get(), request.id)
        ledger.record(SweepStatus.CANCELLED)
        while context.is_active() and self._sweeps.is_running(ledger):
            time.sleep(POLL_SECONDS)
        return self._status(ledger)

    def ListSweeps(self, request: ListSweepsRequest, context: grpc.ServicerContext) -> Iterator[SweepStatus]:
        for ledger in Ledger.all(self._store, caller.get()):
            yield settings.changed(self._status(ledger), checkpoints=None)

    def _status(self, ledger: Ledger) -> SweepStatus:
        return ledger.status(running=self._sweeps.is_running(ledger))

    def _prepare(
        self, request: PrepareCorpusRequest, recipe: Recipe
    ) -> Generator[CorpusProgress, None, PreparedCorpus]:
        sources = request.corpus.sources
        with ExitStack() as stack:
            paths = [stack.enter_context(self._store.blobs.as_file(source.digest)) for source in sources]
            spool = stack.enter_context(tempfile.TemporaryFile())
            preparation = Preparation(request.corpus, request.stimuli, spool)
            read, size = 0, sum(path.stat().st_size for path in paths)
            for source, path in zip(sources, paths, strict=True):
                with path.open("rb") as file:
                    for block in text_blocks(file, source.file):
                        preparation.add(block, source.language)
                        yield CorpusProgress(read=(read + file.tell()) / size)
                read += path.stat().st_size
            corpus, summary = preparation.finish()
            saved = Path(stack.enter_context(tempfile.TemporaryDirectory()), "corpus")
            corpus.save(saved)
            digest = self._store.blobs.add_stream(stack.enter_context(saved.open("rb")))
        self._store.results.save(recipe, summary, {"corpus": digest})
        return summary


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    with closing(LocalSweeps()) as sweeps:
        trainer_pb2_grpc.add_TrainerServicer_to_server(TrainerService(store, sweeps), server)
        yield
