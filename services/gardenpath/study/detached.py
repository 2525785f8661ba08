"""A process that runs a study's steps in its user's name. The user's next `run` finds them stored."""

import os
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gardenpath.rpc.client import connect
from gardenpath.rpc.tokens import read_users
from gardenpath.store.operations import Operation
from gardenpath.store.process import INTERRUPTED, run_process
from gardenpath.study.bundle import unpack
from gardenpath.study.runner import Runner
from gardenpath.v1.trainer_pb2 import SweepStatus


def work(operation: Operation, stop: threading.Event) -> None:
    tokens = (user.token for user in read_users(os.environ) if user.name == operation.user and not user.only_scores)
    environment = {**os.environ, "GARDENPATH_TOKEN": next(tokens, "")}
    with tempfile.TemporaryDirectory() as folder:

        def run() -> None:
            with connect(environment) as services:
                Runner(services, unpack(services, operation.request.study, Path(folder))).run()

        running = ThreadPoolExecutor(1).submit(run)
        while not running.done() and not stop.wait(0.2):
            pass
    if not running.done():
        os._exit(INTERRUPTED)  # It has no state to save, and its calls would hold up an orderly exit.
    running.result()
    operation.record(SweepStatus.DONE)


if __name__ == "__main__":
    run_process(work)
