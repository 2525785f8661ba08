"""`gardenpath serve`."""

import os
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import grpc
import prometheus_client

from gardenpath.errors import InputError
from gardenpath.rpc.addresses import host_and_port
from gardenpath.rpc.monitoring import log_as_json
from gardenpath.rpc.server import SERVICES, serving
from gardenpath.rpc.tokens import read_users
from gardenpath.store.store import Store

SHUTDOWN_SECONDS = 10


def serve_until_stopped(names: list[str] | None, listen: str, http: str | None, metrics: str | None) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    log_as_json()
    users, tls = read_users(os.environ), _tls()
    if http and (tls or (names and "scorer" not in names)):
        raise InputError("--http needs the scorer, and leaves TLS to a proxy before both ports")
    with ExitStack() as stack:
        server = serving(names or SERVICES, listen, Store(os.environ), users, grace=SHUTDOWN_SECONDS, tls=tls)
        addresses = [stack.enter_context(server)]
        if http:
            from gardenpath.web.door import serving_http  # Only the scorer's image has a web server.

            addresses.append(stack.enter_context(serving_http(http, addresses[0], guarded=bool(users))))
        if metrics:
            host, port = host_and_port(metrics)
            addresses.append(f"http://{host}:{prometheus_client.start_http_server(port, host)[0].server_port}/metrics")
        print(*addresses, flush=True)
        while not stop.wait(0.2):  # Python runs a signal's handler only when this thread wakes.
            pass


def _tls() -> grpc.ServerCredentials | None:
    key, certificate = (os.environ.get(f"GARDENPATH_TLS_{part}") for part in ("KEY", "CERTIFICATE"))
    if bool(key) != bool(certificate):
        raise InputError("GARDENPATH_TLS_KEY and GARDENPATH_TLS_CERTIFICATE need each other")
    return (
        grpc.ssl_server_credentials([(Path(key).read_bytes(), Path(certificate).read_bytes())])
        if key and certificate
        else None
    )
