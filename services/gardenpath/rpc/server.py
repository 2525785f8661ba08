"""A gRPC server for some of the services, with the Store API, health checks and reflection."""

import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from gardenpath.errors import InputError, UnavailableError, nearest
from gardenpath.rpc.addresses import check_exposure, host_and_port
from gardenpath.rpc.guard import Guard
from gardenpath.rpc.status import MESSAGE_LIMITS
from gardenpath.rpc.store_service import StoreService
from gardenpath.rpc.tokens import User
from gardenpath.store.store import Store
from gardenpath.v1 import store_pb2_grpc

SERVICES = ("trainer", "scorer", "priming", "stats")
MAX_CALLS = 256
"""At once. One more is refused, not queued."""


@contextmanager
def serving(
    names: Sequence[str],
    address: str,
    store: Store,
    users: list[User],
    *,
    grace: float = 0,
    tls: grpc.ServerCredentials | None = None,
) -> Iterator[str]:
    """Serves until the block ends, then gives calls `grace` seconds to finish. Yields the bound address."""
    host, _ = host_and_port(address)
    check_exposure(host, guarded=bool(users))
    # With port reuse, a second server on a taken port would silently get half of the calls.
    options = [*MESSAGE_LIMITS, ("grpc.so_reuseport", 0)]
    server = grpc.server(
        ThreadPoolExecutor(MAX_CALLS), interceptors=[Guard(users)], options=options, maximum_concurrent_rpcs=MAX_CALLS
    )
    with ExitStack() as services:
        store_pb2_grpc.add_StoreServicer_to_server(StoreService(store), server)
        for name in names:
            if name not in SERVICES:
                raise InputError(f"there is no service {name!r}; {nearest(name, SERVICES)}")
            # By name, so that a process loads only its own services' libraries.
            module = importlib.import_module(f"gardenpath.{name}.service")
            services.enter_context(module.attached(server, store))
        full_names = [f"gardenpath.v1.{name.capitalize()}" for name in ("store", *names)]
        checks = health.HealthServicer()
        for full_name in full_names:
            checks.set(full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        reflection.enable_server_reflection([*full_names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
        try:
            bound = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
        except RuntimeError as error:
            raise UnavailableError(f"cannot listen on {address}: is the port taken?") from error
        server.start()
        try:
            yield f"{host}:{bound}"
        finally:
            checks.enter_graceful_shutdown()
            server.stop(grace).wait()
