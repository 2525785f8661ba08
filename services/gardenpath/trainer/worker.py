"""A process that trains a sweep's unfinished runs."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import filelock
import torch

from gardenpath.errors import UnavailableError
from gardenpath.lm.device import best_device
from gardenpath.lm.products import tune_process_for_training
from gardenpath.store.operations import Operation
from gardenpath.store.process import run_process, runs_in_a_pod
from gardenpath.trainer.corpus import EncodedCorpus
from gardenpath.trainer.lanes import own_threads
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.loop import Learner
from gardenpath.trainer.runs import Run
from gardenpath.trainer.streams import runs_at_once, side_by_side, within_memory
from gardenpath.v1.trainer_pb2 import Checkpoint

PROGRESS_SECONDS = 1
STATE_SECONDS = 60
MOST_WAITING_WRITES = 3


def set_up_process() -> None:
    tune_process_for_training()
    torch.set_num_threads(own_threads(torch.get_num_threads()))


def work(operation: Operation, stop: threading.Event) -> None:
    """Takes each of its runs that no other worker holds, until none is unfinished."""
    set_up_process()
    ledger, device = Ledger(operation), best_device()
    runs = ledger.runs
    if size := runs_in_a_pod():
        index = int(os.environ["JOB_COMPLETION_INDEX"])
        runs = runs[index * size : (index + 1) * size]
    with ledger.store.blobs.as_file(ledger.corpus) as path:
        corpus = EncodedCorpus.load(path)

    def take(run: Run) -> Generator[None]:
        lock = filelock.FileLock(ledger.store.objects.locks / f"run-{ledger.run_key(run)}", timeout=0)
        with suppress(filelock.Timeout), lock, _Writes() as writes:
            if not stop.is_set() and ledger.missing(run):
                yield from _train(ledger, run, partial(Learner, run, corpus, device), writes, stop)

    def take_all(at_once: int) -> None:
        deque(side_by_side(map(take, runs), device, at_once), maxlen=0)

    while runs and not stop.is_set():
        within_memory(take_all, runs_at_once(device))
        if runs := [run for run in runs if ledger.missing(run)]:
            stop.wait(PROGRESS_SECONDS / 4)


class _Writes(ThreadPoolExecutor):
    """Writes to the store behind the training's back, in order, so that no state is ahead of its checkpoints."""

    def __init__(self) -> None:
        super().__init__(1)
        self._waiting: deque[Future[None]] = deque()

    def add(self, write: Callable[[], None]) -> None:
        self._waiting.append(self.submit(write))
        self.wait(MOST_WAITING_WRITES)

    def is_idle(self) -> bool:
        return all(write.done() for write in self._waiting)

    def wait(self, left: int = 0) -> None:
        while self._waiting and (len(self._waiting) > left or self._waiting[0].done()):
            self._waiting.popleft().result()


def _train(
    ledger: Ledger, run: Run, new_learner: Callable[[], Learner], writes: _Writes, stop: threading.Event
) -> Iterator[None]:
    """Yields after each step."""
    missing, learner = ledger.missing(run), new_learner()
    if state := ledger.saved_state(run):
        learner.restore(state)
        if learner.seen >= missing[0]:  # A checkpoint has been lost since.
            learner = new_learner()
    reported = saved = time.monotonic()
    while learner.seen < missing[-1] and not stop.is_set():
        learner.step()
        if learner.seen in missing:
            writes.add(_checkpoint_writer(ledger, run, learner))
        if time.monotonic() > saved + STATE_SECONDS:
            writes.add(partial(ledger.save_state, run, learner.state()))
            saved = time.monotonic()
        if time.monotonic() > reported + PROGRESS_SECONDS and writes.is_idle():
            writes.add(partial(_report, ledger, run, learner.seen))
            reported = time.monotonic()
        yield
    writes.wait()
    if learner.seen < missing[-1]:
        ledger.save_state(run, learner.state())
        ledger.report_progress(run, learner.seen)
    else:
        ledger.forget_state(run)


def _report(ledger: Ledger, run: Run, sentences: int) -> None:
    with suppress(UnavailableError):  # Not worth losing a minute's training for.
        ledger.report_progress(run, sentences)


def _checkpoint_writer(ledger: Ledger, run: Run, learner: Learner) -> Callable[[], None]:
    perplexity, by_language = learner.perplexities()
    summary = Checkpoint(
        perplexity=perplexity,
        perplexity_by_language=by_language,
        weights=learner.model.count_weights(),
        device=torch.cuda.get_device_name() if best_device().type == "cuda" else "CPU",
    )
    data, sentences = learner.checkpoint().to_bytes(), learner.seen

    def write() -> None:
        summary.digest = ledger.store.blobs.add(data)
        recipe = ledger.recipe(run, sentences)
        ledger.store.results.save(recipe, summary, {"checkpoint": summary.digest}, threads=torch.get_num_threads())
        ledger.publish(run, sentences)

    return write


if __name__ == "__main__":
    run_process(work)
