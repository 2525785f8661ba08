"""How errors and messages cross the wire."""

import grpc

from gardenpath import errors

MAX_MESSAGE_BYTES = 64 << 20
MESSAGE_LIMITS = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]
CHUNK_BYTES = 1 << 20
# Details travel percent-encoded in metadata, which clients start to refuse at 8 KiB.
MAX_DETAIL_BYTES = 2400
FAULT = "a fault in gardenpath"

_CODES: dict[type[errors.GardenpathError], grpc.StatusCode] = {
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.DamagedError: grpc.StatusCode.DATA_LOSS,
    errors.DeniedError: grpc.StatusCode.UNAUTHENTICATED,
    errors.ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    errors.OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
}


def to_status(error: Exception) -> tuple[grpc.StatusCode, str]:
    codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
    details = str(error).encode(errors="replace")[:MAX_DETAIL_BYTES].decode(errors="ignore")
    return next(codes, grpc.StatusCode.FAILED_PRECONDITION), details


def from_status(error: grpc.RpcError) -> errors.GardenpathError:
    kinds = (kind for kind, code in _CODES.items() if code == error.code())
    return next(kinds, errors.GardenpathError)(error.details())
