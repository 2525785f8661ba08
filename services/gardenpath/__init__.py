"""Test language models against people: surprisal, priming and mixed-effects fits."""

import importlib
from typing import TYPE_CHECKING

from gardenpath.errors import GardenpathError

if TYPE_CHECKING:
    from gardenpath.api.fitting import compare, fit
    from gardenpath.api.priming import prime
    from gardenpath.api.scoring import score, score_in_parts
    from gardenpath.api.storage import get, ls, rm
    from gardenpath.api.studies import demo, detach, init, plan, run
    from gardenpath.api.suites import suite
    from gardenpath.api.training import cancel, status, train

__all__ = [
    "GardenpathError",
    "cancel",
    "compare",
    "demo",
    "detach",
    "fit",
    "get",
    "init",
    "ls",
    "plan",
    "prime",
    "rm",
    "run",
    "score",
    "score_in_parts",
    "status",
    "suite",
    "train",
]

# Each verb is loaded on first use, so that a command pays only for its own libraries.
_MODULES = {
    "fitting": ("compare", "fit"),
    "priming": ("prime",),
    "scoring": ("score", "score_in_parts"),
    "storage": ("get", "ls", "rm"),
    "studies": ("demo", "detach", "init", "plan", "run"),
    "suites": ("suite",),
    "training": ("cancel", "status", "train"),
}


def _verb(name: str) -> object:
    for module, verbs in _MODULES.items():
        if name in verbs:
            return getattr(importlib.import_module(f"gardenpath.api.{module}"), name)
    raise AttributeError(f"module 'gardenpath' has no attribute {name!r}")


if not TYPE_CHECKING:
    __getattr__ = _verb


def __dir__() -> list[str]:
    return __all__
