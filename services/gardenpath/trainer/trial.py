"""A process that reads a sweep from standard input, and prints each network's seconds for a sentence."""

import json
import os
import sys
import time
from collections.abc import Generator

from gardenpath.lm.networks import best_device
from gardenpath.store.operations import Operation
from gardenpath.store.store import Store
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import Run
from gardenpath.trainer.streams import side_by_side
from gardenpath.trainer.worker import set_up_process
from gardenpath.v1.trainer_pb2 import Sweep

SECONDS = 1.5
"""To warm up, and again to measure."""


def seconds_per_sentence(run: Run, corpus: EncodedCorpus) -> Generator[float]:
    learner, pace = Learner(run, corpus, best_device()), 0.0
    for _ in range(2):
        start, seen = time.monotonic(), learner.seen
        while learner.seen < run.training.sentences and time.monotonic() < start + SECONDS:
            learner.step().item()
            pace = (time.monotonic() - start) / (learner.seen - seen)
    yield pace


def main() -> None:
    set_up_process()
    ledger = Ledger(Operation.of(Store(os.environ), "trial", Sweep.FromString(sys.stdin.buffer.read())))
    with ledger.store.blobs.as_file(ledger.corpus) as path:
        corpus = EncodedCorpus.load(path)
    runs = [run for run in ledger.runs if run.seed == 1]
    paces = side_by_side((seconds_per_sentence(run, corpus) for run in runs), best_device(), 1)
    print(json.dumps({run.network.name: pace for run, pace in zip(runs, paces, strict=True)}))


if __name__ == "__main__":
    main()
