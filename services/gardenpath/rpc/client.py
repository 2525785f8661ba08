"""The one path to the services: remote if an endpoint is set, and otherwise started here on loopback."""

import os
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import grpc

from gardenpath.errors import InputError, UnavailableError
from gardenpath.inputs.hub import ANY_MODEL_OR_FOLDER
from gardenpath.rpc.addresses import host_and_port, is_loopback
from gardenpath.rpc.retries import Caller
from gardenpath.rpc.server import SERVICES, serving
from gardenpath.rpc.status import CHUNK_BYTES, MESSAGE_LIMITS, from_status
from gardenpath.rpc.tokens import User
from gardenpath.store.blobs import digest_of
from gardenpath.store.store import Store
from gardenpath.v1.priming_pb2_grpc import PrimingStub
from gardenpath.v1.scorer_pb2_grpc import ScorerStub
from gardenpath.v1.stats_pb2_grpc import StatsStub
from gardenpath.v1.store_pb2 import Blob, Chunk
from gardenpath.v1.store_pb2_grpc import StoreStub
from gardenpath.v1.trainer_pb2_grpc import TrainerStub

_OPTIONS: list[tuple[str, Any]] = [
    *MESSAGE_LIMITS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_reconnect_backoff_ms", 3000),
    # Notices a connection that died while the laptop slept. Servers refuse pings under five minutes apart.
    ("grpc.keepalive_time_ms", 310_000),
]


class Services:
    """Stubs for the services. Each is connected, or started, when it is first used."""

    def __init__(self, environment: Mapping[str, str], cleanup: ExitStack) -> None:
        self._environment = environment
        self._cleanup = cleanup
        self._addresses = _addresses(environment.get("GARDENPATH_ENDPOINT", "").strip())
        self.remote = bool(self._addresses)
        self._token = environment.get("GARDENPATH_TOKEN", "").strip() if self.remote else secrets.token_hex()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError("GARDENPATH_TOKEN holds a character that no token has")
        self._caller = Caller(self._token, remote=self.remote)
        self.persist = self._caller.persist
        self._channels: dict[str, grpc.Channel] = {}
        self._lock = threading.Lock()

    @property
    def priming(self) -> PrimingStub:
        return PrimingStub(self._channel("priming"))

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

            def send() -> str:
                stream.seek(0)
                chunks = (Chunk(data=data) for data in iter(partial(stream.read, CHUNK_BYTES), b""))
                return self.store.Upload(chunks).digest

            is_stored = if_found(partial(self.store.Find, Blob(digest=digest))) is not None
            if not is_stored and self.persist(send) != digest:
                raise InputError(f"{source if isinstance(source, Path) else 'the data'} changed while it was sent")
        return digest

    def download(self, digest: str) -> bytes:
        buffer = BytesIO()
        self.download_to(digest, buffer)
        return buffer.getvalue()

    def download_to(self, digest: str, target: BinaryIO) -> None:
        def receive() -> None:
            target.seek(0)
            for chunk in self.store.Download(Blob(digest=digest)):
                target.write(chunk.data)

        self.persist(receive)

    def close(self) -> None:
        # Another thread may be starting a service, which must be known of in order to be stopped.
        with self._lock:
            self._caller.closed = True

    def _channel(self, service: str) -> grpc.Channel:
        with self._lock:
            if self._caller.closed:
                raise UnavailableError("the connection has been closed")
            if service not in self._channels:
                channel = open_channel(self._address(service), self._environment)
                self._cleanup.callback(channel.close)
                self._channels[service] = grpc.intercept_channel(channel, self._caller)
            return self._channels[service]

    def _address(self, service: str) -> str:
        if not self.remote:
            # This server is the user's own, so it may load any model.
            store = Store({**self._environment, "GARDENPATH_MODELS": ANY_MODEL_OR_FOLDER})
            server = serving([] if service == "store" else [service], "127.0.0.1:0", store, [User(token=self._token)])
            return self._cleanup.enter_context(server)
        if service not in self._addresses:
            raise InputError(f"GARDENPATH_ENDPOINT gives no address for the {service} service")
        return self._addresses[service]


def open_channel(address: str, environment: Mapping[str, str]) -> grpc.Channel:
    """With TLS, unless the address is on loopback or starts with `http://`."""
    scheme, _, target = address.removesuffix("/").rpartition("://")
    if scheme == "https" and ":" not in target:
        target += ":443"
    host, _ = host_and_port(target)
    if scheme == "http" or (not scheme and is_loopback(host)):
        return grpc.insecure_channel(target, _OPTIONS)
    authority = environment.get("GARDENPATH_CA")
    credentials = grpc.ssl_channel_credentials(Path(authority).read_bytes() if authority else None)
    return grpc.secure_channel(target, credentials, _OPTIONS)


@contextmanager
def connect(environment: Mapping[str, str] = os.environ) -> Iterator[Services]:
    """Within the block, a failed call raises the error that the server raised."""
    with ExitStack() as cleanup:
        services = Services(environment, cleanup)
        try:
            yield services
        except grpc.RpcError as error:
            failure = from_status(error)
            endpoint = environment.get("GARDENPATH_ENDPOINT")
            if endpoint and isinstance(failure, UnavailableError):
                failure = UnavailableError(f"{endpoint} is unavailable: {failure}")
            raise failure from None
        finally:
            services.close()


def if_found[T](call: Callable[[], T]) -> T | None:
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
