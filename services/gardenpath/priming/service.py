"""The Priming API."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import safetensors.numpy

from gardenpath import settings
from gardenpath.errors import InputError, OverloadedError
from gardenpath.models import Models
from gardenpath.priming.simulation import simulate
from gardenpath.rpc.guard import caller
from gardenpath.store.results import Recipe
from gardenpath.store.store import Store
from gardenpath.v1 import priming_pb2_grpc
from gardenpath.v1.priming_pb2 import Primed, PrimeRequest
from gardenpath.v1.store_pb2 import Blob

METHOD = 2
MAX_SCORES = 4_000_000
MAX_WAITING_CALLS = 32


class PrimingService(priming_pb2_grpc.PrimingServicer):
    def __init__(self, store: Store) -> None:
        self._store, self._models = store, Models(store)
        # One block keeps every core busy, and needs a copy of its model.
        self._thread = ThreadPoolExecutor(1)
        self._places = threading.Semaphore(MAX_WAITING_CALLS)

    def Prime(self, request: PrimeRequest, context: grpc.ServicerContext) -> Primed:
        if len(request.targets) * (1 + len(request.primes)) > MAX_SCORES:
            raise InputError(f"a call may have {MAX_SCORES:,} primes times targets at the most")
        pinned = self._models.pinned(caller.get(), request.model)

        def work() -> bytes:
            if not context.is_active():
                raise OverloadedError("the caller left before its turn came")
            surprisal = self._models.run(pinned, lambda model: simulate(model, request))
            return safetensors.numpy.save({"surprisal": surprisal})

        def compute() -> tuple[Blob, dict[str, str]]:
            if not self._places.acquire(blocking=False):
                raise OverloadedError(f"the priming service has {MAX_WAITING_CALLS} calls waiting; try again shortly")
            try:
                digest = self._store.blobs.add(self._thread.submit(work).result())
            finally:
                self._places.release()
            return Blob(digest=digest), {"surprisal": digest}

        chosen = settings.resolved(request, without=("model", "targets", "primes", "stored_only"))
        texts = [[fragment.text for fragment in fragments] for fragments in (request.targets, request.primes)]
        recipe = Recipe("priming", METHOD, chosen, {"model": pinned, "texts": settings.fingerprint(texts)})
        blob = self._store.results.once(recipe, Blob, compute, stored_only=request.stored_only)
        rows = safetensors.numpy.load(self._store.blobs.read(blob.digest))["surprisal"]
        return Primed(unprimed=rows[0].tolist(), surprisal=rows[1:].ravel().tolist(), model=pinned)


@contextmanager
def attached(server: grpc.Server, store: Store) -> Iterator[None]:
    priming_pb2_grpc.add_PrimingServicer_to_server(PrimingService(store), server)
    yield
