"""Many bounded calls, side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from gardenpath.study.progress import progress

CALLS_AT_ONCE = 4


def for_each[T, R](description: str, call: Callable[[T], R], things: Sequence[T]) -> list[R]:
    pool = ThreadPoolExecutor(CALLS_AT_ONCE)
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
