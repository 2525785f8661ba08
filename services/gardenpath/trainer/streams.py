"""Several runs on one GPU, which a single small network cannot fill."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import torch

RUNS_ON_A_GPU = 6


def side_by_side[T](runs: Iterable[Iterator[T]], device: torch.device, most: int) -> Iterator[T]:
    """Takes a step of each of up to `most` runs in turn. Each has its own CUDA stream, and shares no tensor."""
    # torch hands out 32 streams in a ring. Two runs on one stream would share its working memory.
    free = [torch.cuda.Stream() if device.type == "cuda" else None for _ in range(most)]
    waiting, active = iter(runs), deque[tuple[Iterator[T], torch.cuda.Stream | None]]()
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
