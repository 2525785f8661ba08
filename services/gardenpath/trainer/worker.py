"""A process that trains a sweep's unfinished runs: `python -m gardenpath.trainer.worker USER SWEEP`."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import filelock
import torch

from gardenpath.errors import GardenpathError
from gardenpath.lm.networks import best_device
from gardenpath.store.store import Store
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import Run
from gardenpath.v1.trainer_pb2 import Checkpoint

PROGRESS_SECONDS = 1
STATE_SECONDS = 60


def work(ledger: Ledger, stop: threading.Event) -> None:
    """Takes each run that no other worker holds, until none is unfinished."""
    with ledger.store.blobs.as_file(ledger.corpus) as path:
        corpus = EncodedCorpus.load(path)
    runs = ledger.runs
    while runs and not stop.is_set():
        for run in runs:
            lock = filelock.FileLock(ledger.store.objects.locks / f"run-{ledger.run_key(run)}", timeout=0)
            with suppress(filelock.Timeout), lock:
                if not stop.is_set() and ledger.missing(run):
                    train(ledger, run, corpus, stop)
        if runs := [run for run in runs if ledger.missing(run)]:
            stop.wait(PROGRESS_SECONDS / 4)


def train(ledger: Ledger, run: Run, corpus: EncodedCorpus, stop: threading.Event) -> None:
    missing = ledger.missing(run)
    learner = Learner(run, corpus, best_device())
    if state := ledger.saved_state(run):
        learner.restore(state)
        if learner.seen >= missing[0]:  # A checkpoint has been lost since.
            learner = Learner(run, corpus, best_device())
    reported = saved = time.monotonic()
    while learner.seen < missing[-1] and not stop.is_set():
        learner.step()
        if learner.seen in missing:
            _save_checkpoint(ledger, run, learner)
        if time.monotonic() > reported + PROGRESS_SECONDS:
            ledger.report_progress(run, learner.seen)
            reported = time.monotonic()
        if time.monotonic() > saved + STATE_SECONDS:
            ledger.save_state(run, learner.state())
            saved = time.monotonic()
    if learner.seen < missing[-1]:
        ledger.save_state(run, learner.state())
        ledger.report_progress(run, learner.seen)
    else:
        ledger.forget_state(run)


def _save_checkpoint(ledger: Ledger, run: Run, learner: Learner) -> None:
    perplexity, by_language = learner.perplexities()
    summary = Checkpoint(
        digest=ledger.store.blobs.add(learner.checkpoint().to_bytes()),
        perplexity=perplexity,
        perplexity_by_language=by_language,
        weights=sum(weight.numel() for weight in learner.model.parameters()),
    )
    device = torch.cuda.get_device_name() if best_device().type == "cuda" else "cpu"
    recipe = ledger.recipe(run, learner.seen)
    blobs = {"checkpoint": summary.digest}
    ledger.store.results.save(recipe, summary, blobs, device=device, threads=torch.get_num_threads())
    ledger.publish(run, learner.seen)


def main(user: str, sweep_id: str) -> int:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # Returns when the pipe closes, however the parent ends.
        stop.set()

    threading.Thread(target=stop_with_parent, daemon=True).start()
    # Momentum of rare words decays into denormal numbers, on which processors are many times slower.
    torch.set_flush_denormal(True)
    ledger = Ledger.open(Store(os.environ), user, sweep_id)
    try:
        work(ledger, stop)
    except (GardenpathError, OSError, torch.OutOfMemoryError) as error:
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
