"""Checks and canonical forms of settings, all derived from their declarations in `proto/`."""

import hashlib
import json
import math
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message

from gardenpath.errors import InputError, nearest
from gardenpath.v1 import options_pb2

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MULTIPLES = {"k": 1000, "m": 1_000_000}


class SettingError(InputError):
    """A setting that breaks its constraints, with its path, such as `networks[0].heads`."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path


def is_map(field: Any) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def is_list(field: Any) -> bool:
    return field.is_repeated and not is_map(field)


def from_text(field: Any, text: str, path: str) -> object:
    """A single value as a user types it. Counts may end in K or M."""
    if field.type == field.TYPE_STRING:
        return text
    if field.enum_type or field.type == field.TYPE_BOOL:
        values = field.enum_type.values if field.enum_type else []
        choices = {value.name.lower(): value.number for value in values if "UNSPECIFIED" not in value.name} or _FLAGS
        if text.lower() not in choices:
            raise SettingError(path, f"{text!r} is not possible here; {nearest(text, choices)}")
        return choices[text.lower()]
    if field.type == field.TYPE_DOUBLE:
        return _number(text, path)
    multiple = _MULTIPLES.get(text[-1:].lower(), 1)
    value = round(_number(text[:-1] if multiple > 1 else text, path) * multiple, 6)
    # To some writers, 10.000 is ten thousand.
    if not value.is_integer() or not 0 <= value < 2**32 or text.endswith(".000"):
        raise SettingError(path, f"this needs a whole number of 0 or more, not {text!r}")
    return int(value)


def _number(text: str, path: str) -> float:
    try:
        return float(text)
    except ValueError:
        hint = "; use a decimal point, and no mark between thousands" if "," in text else ""
        raise SettingError(path, f"this needs a number, not {text!r}{hint}") from None


def check(message: Message, prefix: str = "") -> None:
    """Raises SettingError for the first field that is missing or out of range."""
    for field in message.DESCRIPTOR.fields:
        path = prefix + field.name
        options: Any = field.GetOptions()
        given = list(_given(message, field, path))
        if options.Extensions[options_pb2.required] and not any(value for _, value in given):
            raise SettingError(path, "this is required")
        for place, value in given:
            if isinstance(value, Message):
                check(value, f"{place}.")
            elif field.enum_type and value not in field.enum_type.values_by_number:
                raise SettingError(place, f"{value} is not one of its values")
            elif isinstance(value, int | float):
                _check_range(value, options, place)


def _given(message: Message, field: Any, path: str) -> Iterator[tuple[str, Any]]:
    value = getattr(message, field.name)
    if is_list(field):
        yield from ((f"{path}[{index}]", element) for index, element in enumerate(value))
    elif field.has_presence and message.HasField(field.name):
        yield path, value


def _check_range(value: float, options: Any, path: str) -> None:
    if not math.isfinite(value):
        raise SettingError(path, f"must be a finite number, not {value}")
    if options.HasExtension(options_pb2.least) and value < (least := options.Extensions[options_pb2.least]):
        raise SettingError(path, f"must be at least {least:,.10g}, not {value:,}")
    if options.HasExtension(options_pb2.most) and value > (most := options.Extensions[options_pb2.most]):
        raise SettingError(path, f"must be at most {most:,.10g}, not {value:,}")


def resolved(message: Message, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Every field as plain data, defaults filled in, so that stating a default changes nothing."""
    return {
        field.name: _plain(field, getattr(message, field.name))
        for field in message.DESCRIPTOR.fields
        if field.name not in without
    }


def _plain(field: Any, value: Any) -> Any:
    def one(element: Any) -> Any:
        if field.enum_type:
            return field.enum_type.values_by_number[element].name
        return resolved(element) if isinstance(element, Message) else element

    if is_map(field):
        return dict(value)
    return [one(element) for element in value] if is_list(field) else one(value)


def fingerprint(value: object) -> str:
    """The SHA-256 of a value's canonical JSON."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def changed[M: Message](message: M, **fields: Any) -> M:
    """A copy with some fields replaced; None clears a field."""
    copy = type(message)()
    copy.CopyFrom(message)
    for name in fields:
        copy.ClearField(name)
    copy.MergeFrom(type(message)(**fields))
    return copy
