"""How runs share one machine: small networks train faster side by side than one by one on all cores."""

import os
import shutil
import subprocess
import sys
from functools import cache

MAX_WORKERS = 16
LANES_VARIABLE = "GARDENPATH_LANES"
"""Tells a worker how many share the cores."""


def lane_count(runs: int) -> int:
    """How many runs can go at full speed. A GPU gets a single process."""
    lanes = min(_cores(), runs, MAX_WORKERS)
    return 1 if lanes == 1 or _has_gpu() else lanes


def worker_count(runs: int, lanes: int) -> int:
    """More than `lanes` where that keeps them all busy to the end: two cores take five runs as three and then two."""
    counts = range(lanes, min(2 * lanes, MAX_WORKERS) + 1)
    return next((count for count in counts if not 0 < runs % count < lanes), lanes)


def own_threads(usual: int) -> int:
    """A worker's share of torch's usual threads, which go by the physical cores or the user's OMP_NUM_THREADS."""
    return max(1, min(usual, _cores()) // int(os.environ.get(LANES_VARIABLE, "1")))


def _cores() -> int:
    return os.process_cpu_count() or 1


@cache
def _has_gpu() -> bool:
    """A GPU may be hidden or its driver too old. Only torch can tell, and it takes seconds to load."""
    if not shutil.which("nvidia-smi"):
        return False
    command = [sys.executable, "-P", "-c", "import sys, torch; sys.exit(not torch.cuda.is_available())"]
    return subprocess.run(command, capture_output=True, start_new_session=True).returncode == 0
