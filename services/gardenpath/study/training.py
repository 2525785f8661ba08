"""The client's side of training: sending a corpus, and following a sweep."""

from collections.abc import Sequence
from pathlib import Path

from gardenpath import settings
from gardenpath.errors import GardenpathError
from gardenpath.inputs.datasets import locate
from gardenpath.rpc.client import Services
from gardenpath.study.progress import progress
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
    with progress("Preparing the corpus") as update:
        for step in services.trainer.PrepareCorpus(request):
            update(step.read)
    return step.corpus


def train(services: Services, sweep: Sweep) -> SweepStatus:
    """Returns once every checkpoint is stored."""
    with progress("Training") as update:
        status = SweepStatus()
        # A sweep stops when the trainer that ran it does, which may have been another client's.
        while status.state == SweepStatus.STOPPED:
            started = services.trainer.StartSweep(sweep)
            for status in services.trainer.WatchSweep(SweepId(id=started.id)):
                update(status.sentences_done / status.sentences)
    if status.state == SweepStatus.FAILED:
        raise GardenpathError(f"training failed: {status.reason}")
    if status.state == SweepStatus.CANCELLED:
        raise GardenpathError("training was cancelled; run this again to carry on")
    return status
