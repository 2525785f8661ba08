"""What runs the long operations: Kubernetes, or the processes of one machine."""

from dataclasses import dataclass
from typing import Protocol

from gardenpath.errors import GardenpathError
from gardenpath.store.operations import Operation

MAX_RUNNING = 20
"""Sweeps and studies of one user."""
MODULES = {"sweep": "gardenpath.trainer.worker", "study": "gardenpath.study.detached"}


@dataclass(frozen=True)
class Activity:
    running: bool
    reason: str = ""
    """What it waits for; or, if it is not running, why it failed."""


class Scheduler(Protocol):
    def start(self, operation: Operation, runs: int) -> None:
        """Records and starts it, unless it is running already."""

    def activity(self, operation: Operation) -> Activity: ...

    def cancel(self, operation: Operation) -> None:
        """Called once it is recorded as cancelled."""

    def trial(self, operation: Operation) -> dict[str, float] | None:
        """What each sentence of each network would add to the sweep's time, in seconds, if that can be tried here."""

    def close(self) -> None: ...


def check_room(running: int) -> None:
    if running >= MAX_RUNNING:
        raise GardenpathError(f"you have {running} sweeps and studies running, which is the limit; cancel one, or wait")
