"""Many bounded calls, side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from gardenpath.study.progress import progress

T = TypeVar("T")
R = TypeVar("R")


def for_each(description: str, call: Callable[[T], R], things: Sequence[T]) -> list[R]:
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        futures = [pool.submit(call, thing) for thing in things]
        with progress(description) as update:
            update(0)
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                update(done / len(futures))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
