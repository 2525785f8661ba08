"""What the benchmarks share: a stopwatch, a peak of memory, and a table in Markdown."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

DATA = Path(os.environ.get("GARDENPATH_DATA") or Path(__file__).parents[2] / "shared/data")


def timed(call, repeats=1):
    """The least time of some calls, in seconds, and the last one's answer."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def peak_gib(process="self"):
    """Linux only. Unlike getrusage, this does not start from the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 2**20


def alone(function, *arguments):
    """Calls a function in a process of its own, so that its memory is its own."""
    with _process() as process:
        return process.submit(function, *arguments).result()


def here(function, *arguments):
    return function(*arguments)


def in_turns(function, cases, call=alone):
    """Each case's answer with the least first value. Taking turns spreads a busy machine's slow spells over all."""
    answers = [[call(function, *case) for case in cases] for _ in range(3)]
    return [min(own, key=lambda answer: answer[0]) for own in zip(*answers, strict=True)]


def in_step(generator, cases, turns):
    """Each case's answers, from a process of its own. With short turns, a slow spell falls on all cases alike."""
    with ExitStack() as stack:
        running = [(stack.enter_context(_process()), case) for case in cases]
        answers = [[own.submit(_advance, generator, *case).result() for own, case in running] for _ in range(turns)]
    return list(zip(*answers, strict=True))


def _process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _advance(generator, *arguments):
    return next(_started(generator, *arguments))


_started = cache(here)


def heading(*columns):
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
