"""How our own processes end. A program that imports gardenpath is left as it is."""

import atexit
import gc


def skip_last_collection() -> None:
    """Python's search for garbage at exit takes 0.4 seconds with pandas loaded, and over one with transformers."""
    atexit.register(gc.freeze)
