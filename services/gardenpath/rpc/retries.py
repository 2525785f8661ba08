"""Every call is safe to repeat, so a client waits out a restart or an overload."""

import random
import time
from collections.abc import Callable
from typing import Any

import grpc

from gardenpath.rpc.status import FAULT

PATIENCE_SECONDS = 300
FIRST_CONTACT_SECONDS = 3
"""An endpoint that has never answered is more likely mistyped than restarting."""
DEADLINE_SECONDS = 3600
"""For one try of a unary call."""
_BROKEN_OFF = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL, grpc.StatusCode.CANCELLED)


class Caller(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the token to every call, and repeats unary ones. A stream's user passes it to `persist`."""

    def __init__(self, token: str, *, remote: bool) -> None:
        # gRPC's own call credentials need TLS, which loopback goes without.
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._remote, self._answered, self.closed = remote, False, False

    def persist[T](self, call: Callable[[], T]) -> T:
        pause, give_up = 0.1, 0.0
        while True:
            started = time.monotonic()
            try:
                answer = call()
            except grpc.RpcError as error:
                if not self._may_pass(error):
                    self._answered = True
                    raise
                patience = PATIENCE_SECONDS if self._answered else FIRST_CONTACT_SECONDS
                if not give_up or time.monotonic() - started > PATIENCE_SECONDS:
                    give_up = time.monotonic() + patience
                if time.monotonic() > give_up:
                    raise
                time.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, 5)
            else:
                self._answered = True
                return answer

    def _may_pass(self, error: grpc.RpcError) -> bool:
        details = error.details() or ""
        if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return "larger than max" not in details
        # A proxy whose server dies in mid-call resets the stream (INTERNAL, CANCELLED), or ends it with no status.
        broken_off = error.code() in _BROKEN_OFF or details.startswith("Stream removed")
        return self._remote and not self.closed and broken_off and not details.startswith(FAULT)

    def intercept_unary_unary(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        def attempt() -> Any:
            outcome = continuation(details._replace(metadata=self._metadata, timeout=DEADLINE_SECONDS), request)
            outcome.result()
            return outcome

        return self.persist(attempt)

    def _intercept(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        return continuation(details._replace(metadata=self._metadata), request)

    intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _intercept  # type: ignore[assignment]
