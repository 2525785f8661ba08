"""The life of a process that works on a long operation, in a pod or under a trainer: `MODULE USER ID [RUNS]`."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from gardenpath.errors import GardenpathError, UnavailableError
from gardenpath.shutdown import skip_last_collection
from gardenpath.store.operations import HOPELESS, Operation
from gardenpath.store.store import Store
from gardenpath.v1.trainer_pb2 import SweepStatus

INTERRUPTED = 128 + signal.SIGTERM
"""A Job replaces a pod that ends with this status, and does not count it as a failure."""


def runs_in_a_pod() -> int | None:
    """None outside a pod."""
    return int(sys.argv[3]) if sys.argv[3:] else None


def run_process(work: Callable[[Operation, threading.Event], None]) -> NoReturn:
    """`work` should return soon after the event is set."""
    skip_last_collection()
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # Returns when the pipe closes, however the parent ends.
        stop.set()

    in_a_pod = runs_in_a_pod() is not None
    if not in_a_pod:
        threading.Thread(target=stop_with_parent, daemon=True).start()
    operation = None
    try:
        work(operation := Operation.open(Store(os.environ), *sys.argv[1:3]), stop)
    except (GardenpathError, OSError) as error:
        print(error, flush=True)
        if not in_a_pod or operation is None or isinstance(error, UnavailableError | OSError):
            sys.exit(1)
        operation.record(SweepStatus.FAILED, str(error))
        sys.exit(HOPELESS)
    sys.exit(INTERRUPTED if stop.is_set() else 0)
