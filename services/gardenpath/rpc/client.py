"""The one path to the services: remote if an endpoint is set, and otherwise started here on loopback."""

import json
import os
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import grpc

from gardenpath.errors import InputError, UnavailableError
from gardenpath.rpc.server import SERVICES, serving
from gardenpath.rpc.status import CHUNK_BYTES, MESSAGE_LIMITS, from_status
from gardenpath.store.blobs import digest_of
from gardenpath.store.store import Store
from gardenpath.v1.scorer_pb2_grpc import ScorerStub
from gardenpath.v1.stats_pb2_grpc import StatsStub
from gardenpath.v1.store_pb2 import Blob, Chunk
from gardenpath.v1.store_pb2_grpc import StoreStub
from gardenpath.v1.trainer_pb2_grpc import TrainerStub

T = TypeVar("T")

# Every call is safe to repeat. gRPC allows five attempts at the most.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "3s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_OPTIONS: list[tuple[str, Any]] = [
    *MESSAGE_LIMITS,
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]})),
    ("grpc.enable_http_proxy", 0),
]


class Services:
    """Stubs for the services. Each is connected, or started, when it is first used."""

    def __init__(self, environment: Mapping[str, str], cleanup: ExitStack) -> None:
        self._environment = environment
        self._cleanup = cleanup
        self._addresses = _addresses(environment.get("GARDENPATH_ENDPOINT", ""))
        self._token = environment.get("GARDENPATH_TOKEN", "").strip() if self._addresses else secrets.token_hex()
        self._channels: dict[str, grpc.Channel] = {}
        self._lock = threading.Lock()

    @property
    def trainer(self) -> TrainerStub:
        return TrainerStub(self._channel("trainer"))

    @property
    def scorer(self) -> ScorerStub:
        return ScorerStub(self._channel("scorer"))

    @property
    def stats(self) -> StatsStub:
        return StatsStub(self._channel("stats"))

    @property
    def store(self) -> StoreStub:
        return StoreStub(self._channel("store"))

    def upload(self, source: bytes | Path) -> str:
        """Sends bytes or a file unless the store has them already, and returns their digest."""
        with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            digest = digest_of(stream)
            if if_found(partial(self.store.Find, Blob(digest=digest))) is None:
                stream.seek(0)
                chunks = (Chunk(data=data) for data in iter(partial(stream.read, CHUNK_BYTES), b""))
                digest = self.store.Upload(chunks).digest
        return digest

    def download(self, digest: str) -> bytes:
        buffer = BytesIO()
        self.download_to(digest, buffer)
        return buffer.getvalue()

    def download_to(self, digest: str, target: BinaryIO) -> None:
        for chunk in self.store.Download(Blob(digest=digest)):
            target.write(chunk.data)

    def _channel(self, service: str) -> grpc.Channel:
        with self._lock:
            if service not in self._channels:
                channel = grpc.insecure_channel(self._address(service), _OPTIONS)
                self._cleanup.callback(channel.close)
                self._channels[service] = grpc.intercept_channel(channel, _Bearer(self._token))
            return self._channels[service]

    def _address(self, service: str) -> str:
        if not self._addresses:
            names = [] if service == "store" else [service]
            server = serving(names, "127.0.0.1:0", Store(self._environment), self._token)
            return self._cleanup.enter_context(server)
        if service not in self._addresses:
            raise InputError(f"GARDENPATH_ENDPOINT gives no address for the {service} service")
        return self._addresses[service]


@contextmanager
def connect(environment: Mapping[str, str] = os.environ) -> Iterator[Services]:
    """Within the block, a failed call raises the error that the server raised."""
    with ExitStack() as cleanup:
        try:
            yield Services(environment, cleanup)
        except grpc.RpcError as error:
            failure = from_status(error)
            endpoint = environment.get("GARDENPATH_ENDPOINT")
            if endpoint and isinstance(failure, UnavailableError):
                failure = UnavailableError(f"{endpoint} is unavailable: {failure}")
            raise failure from None


def if_found(call: Callable[[], T]) -> T | None:
    try:
        return call()
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.NOT_FOUND:
            return None
        raise


@contextmanager
def about(source: str) -> Iterator[None]:
    """Puts the name of the user's file, which a server never learns, before its complaint about it."""
    try:
        yield
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
            raise InputError(f"{source}: {error.details()}") from None
        raise


def _addresses(endpoint: str) -> dict[str, str]:
    """Reads `HOST:PORT`, or `trainer=HOST:PORT,scorer=HOST:PORT,…` for servers with no proxy before them."""
    if "=" not in endpoint:
        return dict.fromkeys((*SERVICES, "store"), endpoint) if endpoint else {}
    pairs = [part.partition("=") for part in endpoint.split(",")]
    addresses = {name.strip(): address.strip() for name, _, address in pairs}
    return {"store": next(iter(addresses.values()))} | addresses


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the token to every call. gRPC's own call credentials need TLS, which loopback goes without."""

    def __init__(self, token: str) -> None:
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def _intercept(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=self._metadata), request)

    intercept_unary_unary = intercept_unary_stream = _intercept  # type: ignore[assignment]
    intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]
