"""What happens around every call: the token is checked, then the request, and errors become statuses."""

import hmac
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import grpc
from google.protobuf.message import Message

from gardenpath import settings
from gardenpath.errors import DeniedError, GardenpathError
from gardenpath.rpc.status import to_status

DEFAULT_USER = "default"
caller: ContextVar[str] = ContextVar("caller")
"""The user whose call this thread is serving."""

_log = logging.getLogger(__name__)
_HANDLERS: dict[str, Callable[..., Any]] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}


class Guard(grpc.ServerInterceptor):
    def __init__(self, token: str | None) -> None:
        self._token = token

    def intercept_service(self, continuation: Callable[..., Any], details: grpc.HandlerCallDetails) -> Any:
        handler = continuation(details)
        if handler is None or details.method.startswith("/grpc.health."):
            return handler
        shape = next(shape for shape in _HANDLERS if getattr(handler, shape))
        method = getattr(handler, shape)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._serving(details, request, context):
                return method(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._serving(details, request, context):
                yield from method(request, context)

        guarded = stream if handler.response_streaming else answer
        return _HANDLERS[shape](guarded, handler.request_deserializer, handler.response_serializer)

    @contextmanager
    def _serving(
        self, details: grpc.HandlerCallDetails, request: object, context: grpc.ServicerContext
    ) -> Iterator[None]:
        try:
            caller.set(self._user(dict(details.invocation_metadata).get("authorization", "")))
            if isinstance(request, Message):
                settings.check(request)
            yield
        except (GardenpathError, OSError) as error:
            context.abort(*to_status(error))
        except grpc.RpcError:
            raise  # The client has gone.
        except Exception as error:
            _log.exception("%s failed", details.method)
            context.abort(grpc.StatusCode.INTERNAL, f"a fault in gardenpath: {type(error).__name__}")

    def _user(self, authorization: object) -> str:
        expected = f"Bearer {self._token}".encode()
        if self._token and not hmac.compare_digest(str(authorization).encode(), expected):
            raise DeniedError("the server refused the token; set GARDENPATH_TOKEN to the one you were given")
        return DEFAULT_USER
