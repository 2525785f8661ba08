"""The client's side of training: sending a corpus, and following a sweep."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gardenpath import settings
from gardenpath.errors import GardenpathError
from gardenpath.inputs.datasets import locate
from gardenpath.rpc.client import Services
from gardenpath.study.progress import progress, say
from gardenpath.v1.trainer_pb2 import (
    Corpus,
    PrepareCorpusRequest,
    PreparedCorpus,
    Sweep,
    SweepId,
    SweepStatus,
)


def prepare_corpus(services: Services, corpus: Corpus, folder: Path, stimuli: Sequence[str]) -> PreparedCorpus:
    files = [(source, path) for source in corpus.sources for path in locate(source.file, folder)]
    sources = [settings.changed(source, file=str(path), digest=services.upload(path)) for source, path in files]
    request = PrepareCorpusRequest(corpus=settings.changed(corpus, sources=sources), stimuli=stimuli)

    def follow() -> PreparedCorpus:
        for step in services.trainer.PrepareCorpus(request):
            update(step.read)
        return step.corpus

    with progress("Preparing the corpus") as update:
        prepared = services.persist(follow)
    if prepared.sources_split:
        say(f"{prepared.sources_split} of the corpus's {len(sources)} files were running text, and have been split.")
    return prepared


def train(services: Services, sweep: Sweep, on_status: Callable[[SweepStatus], object] = lambda _: None) -> SweepStatus:
    """Returns once every checkpoint is stored."""
    reasons = {""}

    def follow() -> SweepStatus:
        for status in services.trainer.WatchSweep(SweepId(id=started.id)):
            update(status.sentences_done / status.sentences)
            on_status(status)
            if status.state == SweepStatus.RUNNING and status.reason not in reasons:
                say(f"Training: {status.reason}")
                reasons.add(status.reason)
        return status

    with progress("Training") as update:
        status = SweepStatus()
        # A sweep stops when the trainer that ran it does, which may have been another client's.
        while status.state in (SweepStatus.STOPPED, SweepStatus.RUNNING):
            started = services.trainer.StartSweep(sweep)
            status = services.persist(follow)
    if status.state == SweepStatus.FAILED:
        raise GardenpathError(f"training failed: {status.reason}")
    if status.state == SweepStatus.CANCELLED:
        raise GardenpathError("training was cancelled; run this again to carry on")
    return status
