"""How runs share one machine: small networks train faster side by side than one by one on all cores."""

import os
import shutil
import subprocess
import sys
from functools import cache
from typing import NamedTuple

import loky
import proclimits
import psutil

from gardenpath.errors import GardenpathError

MAX_WORKERS = 16
LANES_VARIABLE = "GARDENPATH_LANES"
"""Tells a worker how many share the cores."""
_BEYOND_DOUBT = 3
"""A short run may take as little as a third of the memory that is expected."""


class Lanes(NamedTuple):
    lanes: int
    """How many runs can go at full speed."""
    workers: int
    """More where that keeps all lanes busy to the end: two cores take five runs as three and then two."""


def lanes_for(runs: int, bytes_each: int) -> Lanes:
    """A GPU gets a single process. Half the memory is left for scoring, and for the user's other programs."""
    budget = proclimits.get_memory_budget()  # Of a container, or of a scheduler's job.
    memory = budget.limit if budget else psutil.virtual_memory().total
    if bytes_each > _BEYOND_DOUBT * memory and not _has_gpu():
        raise GardenpathError(
            f"a network needs about {bytes_each >> 30:,} GiB of memory, and the limit here is {memory >> 30}; "
            "lower the batch, the vocabulary or the network's sizes"
        )
    most = min(max(1, memory // 2 // bytes_each), MAX_WORKERS)
    lanes = min(loky.cpu_count(), runs, most)
    if lanes == 1 or _has_gpu():
        return Lanes(1, 1)
    counts = range(lanes, min(2 * lanes, most) + 1)
    return Lanes(lanes, next((count for count in counts if not 0 < runs % count < lanes), lanes))


def own_threads(usual: int) -> int:
    """A worker's share of torch's usual threads, which go by the physical cores or the user's OMP_NUM_THREADS."""
    return max(1, min(usual, loky.cpu_count()) // int(os.environ.get(LANES_VARIABLE, "1")))


@cache
def _has_gpu() -> bool:
    """A GPU may be hidden or too old, or its driver may be. Only torch can tell, and it takes seconds to load."""
    if not shutil.which("nvidia-smi"):
        return False
    question = "from gardenpath.lm.device import best_device; print(best_device().type)"
    answer = subprocess.run([sys.executable, "-P", "-c", question], capture_output=True, start_new_session=True)
    # A busy GPU gives an error and no answer. It is still there, and the worker will name the cause.
    return b"cpu" not in answer.stdout.splitlines()
