"""SyntaxGym's prediction formulas, such as `(5;%a%) > (5;%b%)`. They are parsed, and never run as code."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gardenpath.errors import InputError

MAX_CHARACTERS = 10_000
_TOKEN = re.compile(r"\(\s*([0-9]{1,9}|\*)\s*;\s*%([^%]+)%\s*\)|([0-9]+\.?[0-9]*|\.[0-9]+)|\S")
_CLOSING = {"(": ")", "[": "]"}


@dataclass(frozen=True)
class _Operator:
    precedence: int
    takes: type
    gives: type
    apply: Callable[[Any, Any], Any]


_OPERATORS = {
    "|": _Operator(1, bool, bool, np.logical_or),
    "&": _Operator(2, bool, bool, np.logical_and),
    "<": _Operator(3, float, bool, np.less),
    ">": _Operator(3, float, bool, np.greater),
    "=": _Operator(3, float, bool, lambda left, right: np.isclose(left, right, rtol=1e-5, atol=1e-3)),
    "+": _Operator(4, float, float, np.add),
    "-": _Operator(4, float, float, np.subtract),
}
_NEGATION = _Operator(5, float, float, np.subtract)


@dataclass(frozen=True)
class Region:
    condition: str
    number: int | None
    """None for the whole sentence."""


@dataclass(frozen=True)
class Prediction:
    postfix: list[Region | float | _Operator]

    @property
    def regions(self) -> list[Region]:
        return [part for part in self.postfix if isinstance(part, Region)]

    def holds(self, surprisal: Callable[[Region], float]) -> bool:
        values: list[Any] = []
        for part in self.postfix:
            if isinstance(part, _Operator):
                values[-2:] = [part.apply(*values[-2:])]
            else:
                values.append(surprisal(part) if isinstance(part, Region) else part)
        return bool(values[0])


def parse_prediction(text: str) -> Prediction:
    """Dijkstra's shunting yard, which needs no recursion however deep the brackets."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a prediction may have {MAX_CHARACTERS:,} characters at the most")
    postfix: list[Region | float | _Operator] = []
    pending: list[str | _Operator] = []
    wants_value = True

    def unwind(least: int) -> None:
        while pending and isinstance(top := pending[-1], _Operator) and top.precedence >= least:
            postfix.append(top)
            pending.pop()

    for token in _TOKEN.finditer(text):
        symbol, number, condition, literal = token[0], *token.groups()
        if wants_value and (number or literal):
            postfix.append(float(literal) if literal else Region(condition, None if number == "*" else int(number)))
            wants_value = False
        elif wants_value and symbol in _CLOSING:
            pending.append(_CLOSING[symbol])
        elif wants_value and symbol == "-":
            postfix.append(0.0)
            pending.append(_NEGATION)
        elif not wants_value and symbol in _OPERATORS:
            unwind(_OPERATORS[symbol].precedence)
            pending.append(_OPERATORS[symbol])
            wants_value = True
        else:
            unwind(0)
            if wants_value or not pending or pending.pop() != symbol:
                raise InputError(f"the prediction cannot have {symbol[:30]!r} at character {token.start() + 1}")
    unwind(0)
    if wants_value or pending:
        raise InputError("the prediction ends too early")
    _check_types(postfix)
    return Prediction(postfix)


def _check_types(postfix: list[Region | float | _Operator]) -> None:
    kinds: list[type] = []
    for part in postfix:
        if not isinstance(part, _Operator):
            kinds.append(float)
        elif kinds[-2:] == [part.takes] * 2:
            kinds[-2:] = [part.gives]
        else:
            raise InputError("the prediction mixes numbers and comparisons; join comparisons with & or |")
    if kinds != [bool]:
        raise InputError("the prediction compares nothing")
