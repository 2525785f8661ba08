"""A process that reads a sweep from standard input, and prints each network's seconds for a sentence."""

import json
import os
import sys
import time
from collections import deque
from collections.abc import Generator
from functools import partial
from itertools import islice

import torch

from gardenpath.errors import GardenpathError
from gardenpath.lm.device import best_device
from gardenpath.shutdown import skip_last_collection
from gardenpath.store.operations import Operation
from gardenpath.store.store import Store
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import Run
from gardenpath.trainer.streams import runs_at_once, side_by_side, within_memory
from gardenpath.trainer.worker import set_up_process
from gardenpath.v1.trainer_pb2 import Sweep

SECONDS = 1.5
"""To warm up, and again to measure."""
STEPS_TO_CAPTURE = 100
"""A GPU warms up until it has graphs for the usual shapes of batch."""


def seconds_per_sentence(run: Run, corpus: EncodedCorpus, device: torch.device, at_once: int) -> float:
    """With this many copies of the run side by side."""
    steps, pace = side_by_side((_sentences(run, corpus, device) for _ in range(at_once)), device, at_once), 0.0
    deque(islice(steps, at_once), maxlen=0)
    for least_steps in (STEPS_TO_CAPTURE * at_once if device.type == "cuda" else 0, 0):
        start, sentences = time.monotonic(), 0
        for taken, learned in enumerate(steps, 1):
            sentences += learned
            if taken >= least_steps and time.monotonic() > start + SECONDS:
                break
        torch.get_device_module(device).synchronize()
        if sentences:  # A short run ends while it warms up.
            pace = (time.monotonic() - start) / sentences
    return pace


def _sentences(run: Run, corpus: EncodedCorpus, device: torch.device) -> Generator[int]:
    """How many each step learns from. The first only builds the network."""
    learner = Learner(run, corpus, device)
    yield 0
    while (seen := learner.seen) < run.training.sentences:
        learner.step()
        yield learner.seen - seen


def paces(sweep: Sweep) -> dict[str, float]:
    set_up_process()
    ledger, device = Ledger(Operation.of(Store(os.environ), "trial", sweep)), best_device()
    with ledger.store.blobs.as_file(ledger.corpus) as path:
        corpus = EncodedCorpus.load(path)
    most = min(runs_at_once(device), len(ledger.runs))
    runs = (run for run in ledger.runs if run.seed == 1)
    return {run.network.name: within_memory(partial(seconds_per_sentence, run, corpus, device), most) for run in runs}


if __name__ == "__main__":
    skip_last_collection()
    try:
        print(json.dumps(paces(Sweep.FromString(sys.stdin.buffer.read()))))
    except (GardenpathError, OSError) as error:
        print(error)
        sys.exit(1)
