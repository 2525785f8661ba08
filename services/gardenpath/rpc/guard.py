"""What happens around every call: the token is checked, then the request, and errors become statuses."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import grpc
from google.protobuf.message import Message

from gardenpath import settings
from gardenpath.errors import ForbiddenError, GardenpathError
from gardenpath.rpc.monitoring import record_call
from gardenpath.rpc.status import FAULT, to_status
from gardenpath.rpc.tokens import User, identify

caller: ContextVar[str] = ContextVar("caller")
"""The user whose call this thread is serving."""

_log = logging.getLogger(__name__)
_FOR_SCORING = ("Score", "ScoreStream", "ServerReflectionInfo")
_HANDLERS: dict[str, Callable[..., Any]] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}


class Guard(grpc.ServerInterceptor):
    def __init__(self, users: list[User]) -> None:
        self._users = users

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
        started, name, code = time.monotonic(), "", grpc.StatusCode.CANCELLED
        try:
            user = identify(self._users, str(dict(details.invocation_metadata).get("authorization", "")))
            caller.set(name := user.name)
            if user.only_scores and details.method.rpartition("/")[2] not in _FOR_SCORING:
                raise ForbiddenError("this token is for scoring only")
            if isinstance(request, Message):
                settings.check(request)
            yield
            code = grpc.StatusCode.OK
        except (GardenpathError, OSError) as error:
            code, cause = to_status(error)
            context.abort(code, cause)
        except grpc.RpcError:
            raise  # The client has gone.
        except Exception as error:
            if isinstance(error, RuntimeError) and not context.is_active():
                context.abort(code, "the server has stopped")  # Its pools of threads refuse the calls that it cut off.
            _log.exception("%s failed", details.method)
            context.abort(code := grpc.StatusCode.INTERNAL, f"{FAULT}: {type(error).__name__}")
        finally:
            record_call(details.method, name, code.name, time.monotonic() - started)
