"""Several runs on one GPU, which a single small network cannot fill."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext, suppress

import torch

from gardenpath.errors import GardenpathError

RUNS_ON_A_GPU = 6


def side_by_side[T](runs: Iterable[Generator[T]], device: torch.device, most: int) -> Iterator[T]:
    """Takes a step of each of up to `most` runs in turn. Each has its own CUDA stream, and shares only input."""
    # torch hands out 32 streams in a ring. Two runs on one stream would share its working memory.
    free = [torch.cuda.Stream() if device.type == "cuda" else None for _ in range(most)]
    waiting, active = iter(runs), deque[tuple[Generator[T], torch.cuda.Stream | None]]()
    try:
        while True:
            while free and (new := next(waiting, None)) is not None:
                active.append((new, free.pop()))
            if not active:
                return
            run, stream = active.popleft()
            try:
                with torch.cuda.stream(stream) if stream else nullcontext():
                    step = next(run)
            except StopIteration:
                free.append(stream)
                continue
            active.append((run, stream))
            yield step
    finally:
        for run, _ in active:
            run.close()


def runs_at_once(device: torch.device) -> int:
    return RUNS_ON_A_GPU if device.type == "cuda" else 1


def within_memory[T](attempt: Callable[[int], T], most: int) -> T:
    """`attempt` is told how many runs to take at once: `most`, and one fewer each time that the memory runs out."""
    for at_once in range(most, 0, -1):
        with suppress(torch.OutOfMemoryError):
            return attempt(at_once)
    raise GardenpathError("the GPU ran out of memory for a single network; lower the batch or the network's sizes")
