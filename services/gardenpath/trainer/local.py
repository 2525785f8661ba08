"""Runs operations as processes of this machine. A file lock says that one is running."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import filelock

from gardenpath.errors import GardenpathError
from gardenpath.store.operations import Operation
from gardenpath.trainer.lanes import LANES_VARIABLE, Lanes, lanes_for
from gardenpath.trainer.ledger import Ledger
from gardenpath.trainer.memory import bytes_for
from gardenpath.trainer.scheduler import MODULES, Activity, check_room
from gardenpath.v1.trainer_pb2 import SweepStatus

POLL_SECONDS = 0.2
_KILLED = -9


class LocalProcesses:
    def __init__(self) -> None:
        self._closing = threading.Event()
        self._supervisors: list[threading.Thread] = []
        # For a failure that the store cannot record, such as a full disk.
        self._unrecorded: dict[str, str] = {}

    def start(self, operation: Operation, runs: int) -> None:
        with _lock(operation, "gate"):
            running = _lock(operation, "running")
            try:
                running.acquire(blocking=False)
            except filelock.Timeout:
                return
            with ExitStack() as on_failure:
                on_failure.callback(running.release)
                check_room(sum(other.is_alive() and other.name == operation.user for other in self._supervisors))
                operation.record()
                self._unrecorded.pop(operation.id, None)
                on_failure.pop_all()
        supervisor = threading.Thread(target=self._supervise, args=(operation, running), name=operation.user)
        supervisor.start()
        self._supervisors = [*filter(threading.Thread.is_alive, self._supervisors), supervisor]

    def activity(self, operation: Operation) -> Activity:
        # Looking takes the lock for a moment. The gate keeps `start` from mistaking that for a running sweep.
        try:
            with _lock(operation, "gate"), _lock(operation, "running").acquire(blocking=False):
                return Activity(running=False, reason=self._unrecorded.get(operation.id, ""))
        except filelock.Timeout:
            return Activity(running=True)

    def cancel(self, operation: Operation) -> None:
        """Its supervisor, which may be in another process, sees the record."""

    def trial(self, operation: Operation) -> dict[str, float]:
        lanes = _lanes(operation).lanes
        environment = _environment(operation, lanes)
        command = [sys.executable, "-P", "-m", "gardenpath.trainer.trial"]
        trial = subprocess.run(
            command, env=environment, input=operation.request.SerializeToString(), stdout=subprocess.PIPE
        )
        if trial.returncode:
            raise GardenpathError(f"a trial of the training failed: {_failure(trial.returncode, trial.stdout)}")
        return {network: seconds / lanes for network, seconds in json.loads(trial.stdout).items()}

    def close(self) -> None:
        """Returns once every worker has saved its state and ended."""
        self._closing.set()
        for supervisor in self._supervisors:
            supervisor.join()

    def _supervise(self, operation: Operation, running: filelock.BaseFileLock) -> None:
        try:
            self._run_workers(operation)
        except (GardenpathError, OSError) as error:
            self._unrecorded[operation.id] = str(error)
            with suppress(GardenpathError, OSError):
                operation.record(SweepStatus.FAILED, str(error))
                del self._unrecorded[operation.id]
        finally:
            running.release()

    def _run_workers(self, operation: Operation) -> None:
        lanes, count = _lanes(operation)
        environment = _environment(operation, lanes)
        command = [sys.executable, "-P", "-m", MODULES[operation.kind], operation.user, operation.id]
        with ExitStack() as stack:
            workers = []
            for _ in range(count):
                # In its own session, a worker is spared Ctrl-C, and stops in order when its input closes.
                worker = subprocess.Popen(
                    command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
                )
                workers.append(stack.enter_context(worker))
            for worker in workers:
                stack.callback(worker.terminate)
            while workers and not self._closing.wait(POLL_SECONDS):
                if operation.outcome()[0] == SweepStatus.CANCELLED:
                    return
                ended = [worker for worker in workers if worker.poll() is not None]
                workers = [worker for worker in workers if worker not in ended]
                for worker in ended:
                    # If memory is short, as in a container, the others go on and take over the killed one's run.
                    if worker.returncode and not (worker.returncode == _KILLED and workers):
                        raise GardenpathError(_failure(worker.returncode, worker.communicate()[0]))


def _lanes(operation: Operation) -> Lanes:
    if operation.kind != "sweep":
        return Lanes(1, 1)
    # Threads bear on the last bits, so they follow from the whole sweep, not from what is left of it.
    ledger = Ledger(operation)
    return lanes_for(len(ledger.runs), max(bytes_for(run, ledger.prepared) for run in ledger.runs))


def _environment(operation: Operation, lanes: int) -> dict[str, str]:
    return {**os.environ, **operation.store.environment, LANES_VARIABLE: str(lanes)}


def _failure(status: int, output: bytes) -> str:
    if status < 0:
        return f"a process was ended by signal {-status}; signal 9 often means too little memory"
    return output.decode().strip() or "a process crashed; see the trainer's log"


def _lock(operation: Operation, purpose: str) -> filelock.BaseFileLock:
    return filelock.FileLock(operation.store.objects.locks / f"{operation.id}-{purpose}", thread_local=False)
