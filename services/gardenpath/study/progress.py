"""Progress and messages, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

LOG_SECONDS = 15
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. A terminal gets a bar; a log gets a line now and then."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    bar = Progress(*columns, console=_console, transient=True, speed_estimate_period=600, redirect_stdout=False)
    logged = time.monotonic()

    def update(done: float) -> None:
        nonlocal logged
        if not bar.tasks:  # The first share may be the work of an earlier run, which says nothing of the speed.
            bar.add_task(description, total=1_000_000, completed=int(1_000_000 * done))
        bar.update(bar.task_ids[0], completed=1_000_000 * done)
        if not _console.is_terminal and time.monotonic() > logged + LOG_SECONDS:
            left = bar.tasks[0].time_remaining
            say(f"{description}: {done:.0%}" + (f", {timedelta(seconds=left)} left" if left else ""))
            logged = time.monotonic()

    if _console.is_terminal:
        bar.start()
    try:
        yield update
    finally:
        if _console.is_terminal:
            bar.stop()
