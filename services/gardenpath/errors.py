"""Failures that a user can act on. Their messages are shown as they are, with no traceback."""

import difflib
from collections.abc import Iterable, Sequence


class GardenpathError(Exception):
    """The base of every expected failure."""


class InputError(GardenpathError):
    """A file, a setting or a request is wrong."""


class NotFoundError(GardenpathError):
    """The store has no such name, blob or result."""


class UnavailableError(GardenpathError):
    """A server, the store or a download cannot be reached."""


class DamagedError(GardenpathError):
    """Stored bytes are not those that were written."""


class DeniedError(GardenpathError):
    """The token is missing or wrong."""


class ForbiddenError(GardenpathError):
    """The token is right, but does not allow this."""


class OverloadedError(GardenpathError):
    """A server has more work waiting than it accepts."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a misspelt word: the closest choice, or else all of them."""
    folded = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word.casefold()[:200], folded, n=1):
        return f"did you mean {folded[close[0]]!r}?"
    return f"the choices are {some(list(folded.values()), 30)}" if folded else "there are none"


def some(things: Sequence[object], most: int = 10) -> str:
    """A list short enough for a message."""
    shown = ", ".join(str(thing) for thing in things[:most])
    return shown if len(things) <= most else f"{shown} and {len(things) - most:,} more"
