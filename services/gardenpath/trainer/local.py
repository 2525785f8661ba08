"""Runs sweeps as processes of this machine. A file lock says that a sweep is running."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

import filelock

from gardenpath.errors import GardenpathError
from gardenpath.trainer.ledger import Ledger
from gardenpath.v1.trainer_pb2 import SweepStatus

POLL_SECONDS = 0.2
MAX_WORKERS = 16


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LocalSweeps:
    def __init__(self) -> None:
        self._closing = threading.Event()
        self._supervisors: list[threading.Thread] = []

    def start(self, ledger: Ledger) -> None:
        """Does nothing if some process is running this sweep already."""
        with _lock(ledger, "gate"):
            running = _lock(ledger, "running")
            try:
                running.acquire(blocking=False)
            except filelock.Timeout:
                return
            with ExitStack() as on_failure:
                on_failure.callback(running.release)
                ledger.record()
                on_failure.pop_all()
        supervisor = threading.Thread(target=self._supervise, args=(ledger, running))
        supervisor.start()
        self._supervisors = [*filter(threading.Thread.is_alive, self._supervisors), supervisor]

    def is_running(self, ledger: Ledger) -> bool:
        # Looking takes the lock for a moment. The gate keeps `start` from mistaking that for a running sweep.
        try:
            with _lock(ledger, "gate"), _lock(ledger, "running").acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def close(self) -> None:
        """Returns once every worker has saved its state and ended."""
        self._closing.set()
        for supervisor in self._supervisors:
            supervisor.join()

    def _supervise(self, ledger: Ledger, running: filelock.BaseFileLock) -> None:
        try:
            self._run_workers(ledger)
            for run in ledger.runs:
                for sentences in set(run.training.checkpoints).difference(ledger.missing(run)):
                    ledger.publish(run, sentences)
        except (GardenpathError, OSError) as error:
            ledger.record(SweepStatus.FAILED, str(error))
        finally:
            running.release()

    def _run_workers(self, ledger: Ledger) -> None:
        most = min(cores(), len(ledger.runs), MAX_WORKERS)
        # Threads bear on the last bits, so they follow from the whole sweep, not from what is left of it.
        environment = {**os.environ, **ledger.store.environment, "OMP_NUM_THREADS": str(cores() // most)}
        command = [sys.executable, "-P", "-m", "gardenpath.trainer.worker", ledger.user, ledger.id]
        with ExitStack() as stack:
            workers = []
            for _ in range(min(most, sum(bool(ledger.missing(run)) for run in ledger.runs))):
                # In its own session, a worker is spared Ctrl-C, and stops in order when its input closes.
                worker = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
                workers.append(stack.enter_context(worker))
            for worker in workers:
                stack.callback(worker.terminate)
            while workers and not self._closing.wait(POLL_SECONDS):
                if ledger.outcome()[0] == SweepStatus.CANCELLED:
                    return
                for worker in workers:
                    if worker.poll():
                        raise GardenpathError(_failure(worker))
                workers = [worker for worker in workers if worker.returncode is None]


def _failure(worker: subprocess.Popen[bytes]) -> str:
    if worker.returncode < 0:
        return f"a training process was ended by signal {-worker.returncode}; signal 9 often means too little memory"
    return worker.communicate()[0].decode().strip() or "a training process crashed; see the trainer's log"


def _lock(ledger: Ledger, purpose: str) -> filelock.BaseFileLock:
    return filelock.FileLock(ledger.store.objects.locks / f"sweep-{ledger.id}-{purpose}", thread_local=False)
