"""From a request's name for a model to the model, for the services that run one."""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from weakref import WeakSet

import torch

from gardenpath.errors import GardenpathError, InputError
from gardenpath.inputs import hub
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.device import USE_THE_PROCESSOR, best_device
from gardenpath.lm.model import Model
from gardenpath.store.store import Store

LOADED_MODELS = 3
_STORED = "sha256:"
_IN_THIS_PROCESS: WeakSet[Models] = WeakSet()
"""On a laptop the scorer and the priming service share a process, and so a GPU."""


class Models:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folders: dict[str, Path] = {}
        # A name keeps the revision that it first had for as long as the server runs.
        self._pin = cache(hub.pin)
        self._loaded = lru_cache(LOADED_MODELS)(self._load)
        self._lock = threading.Lock()
        _IN_THIS_PROCESS.add(self)

    def pinned(self, user: str, model: str) -> str:
        """What identifies the model for good. A checkpoint's name has four parts or more, and a hub's two at most."""
        if model.startswith(_STORED):
            return model
        if model.count("/") >= 2 and not Path(model).is_absolute():
            return _STORED + self._store.named_blob(user, model, ("checkpoint",))[1]
        pinned, self._folders[pinned] = self._pin(hub.allowed_source(model, self._store.environment))
        return pinned

    def run[T](self, pinned: str, work: Callable[[Model], T]) -> T:
        """The model is shared, and must not be changed. On a full GPU, `work` gets a second try on an empty one."""
        for _ in range(2):
            with suppress(torch.OutOfMemoryError):
                return work(self._model(pinned))
            for models in list(_IN_THIS_PROCESS):
                models._loaded.cache_clear()
            gc.collect()  # The error and its frames refer to each other, and hold the failed work's tensors.
        raise GardenpathError(f"the GPU has too little free memory for this model; {USE_THE_PROCESSOR}")

    def _model(self, pinned: str) -> Model:
        with self._lock:
            return self._loaded(pinned)

    def _load(self, pinned: str) -> Model:
        if pinned.startswith(_STORED):
            with self._store.blobs.as_file(pinned.removeprefix(_STORED)) as path:
                return Checkpoint.load(path, best_device())
        from gardenpath.lm.pretrained import Pretrained  # transformers takes seconds to load.

        try:
            return Pretrained.load(self._folders[pinned], best_device())
        except InputError as error:
            name = self._folders[pinned].name if pinned.startswith("folder:") else pinned.partition("@")[0]
            raise InputError(f"the model {name}: {error}") from error
