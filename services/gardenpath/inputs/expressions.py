"""A parser for the part of R's syntax that formulas use. It builds a tree, and evaluates nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gardenpath.errors import InputError

MAX_TOKENS = 500
MAX_NESTING = 30

_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(rf"\|\||`[^`]+`|{_NAME}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\S")
_PRECEDENCE = {"~": 1, "|": 2, "||": 2, "+": 3, "-": 3, "*": 4, "/": 4, ":": 5, "^": 7}
_SIGN_PRECEDENCE = 6


@dataclass(frozen=True)
class Name:
    name: str

    def __str__(self) -> str:
        return self.name if re.fullmatch(_NAME, self.name) else f"`{self.name}`"


@dataclass(frozen=True)
class Number:
    value: float

    def __str__(self) -> str:
        return f"{self.value:.15g}"


@dataclass(frozen=True)
class Call:
    """A function, or else an operator: a symbol with one or two arguments, or `(` with one."""

    function: str
    arguments: tuple[Expression, ...]

    def __str__(self) -> str:
        """As R prints it, since that is how R names coefficients."""
        parts = list(map(str, self.arguments))
        if self.function not in _PRECEDENCE:
            return f"{self.function.strip('(')}({', '.join(parts)})"
        if len(parts) == 1:
            return self.function + parts[0]
        return (self.function if self.function in "/:^" else f" {self.function} ").join(parts)


Expression = Name | Number | Call


def parse(text: str) -> Expression:
    return _Parser(text).whole()


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all its parts, from left to right."""
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Call):
            pending.extend(reversed(part.arguments))


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[tuple[str, int]] = []
        for match in _TOKEN.finditer(text):
            self._tokens.append((match[0], match.start()))
            if len(self._tokens) > MAX_TOKENS:
                raise InputError(f"a formula may have {MAX_TOKENS} names and symbols at the most")
        self._tokens = [("", len(text)), *reversed(self._tokens)]

    def whole(self) -> Expression:
        expression = self._expression(0, 0)
        self._expect("")
        return expression

    @property
    def _next(self) -> str:
        return self._tokens[-1][0]

    def _take(self) -> str:
        return self._tokens.pop()[0]

    def _expression(self, least: int, depth: int) -> Expression:
        if depth > MAX_NESTING:
            raise InputError(f"a formula may nest {MAX_NESTING} deep at the most")
        left = self._operand(depth)
        while (precedence := _PRECEDENCE.get(self._next, -1)) >= least:
            operator = self._take()
            right = self._expression(precedence + (operator != "^"), depth + 1)
            left = Call(operator, (left, right))
        return left

    def _operand(self, depth: int) -> Expression:
        if self._next in ("+", "-"):
            return Call(self._take(), (self._expression(_SIGN_PRECEDENCE, depth + 1),))
        if self._next == "(":
            return Call("(", self._arguments(depth, several=False))
        if re.match(r"\.?[0-9]", self._next):
            return Number(float(self._take()))
        if re.fullmatch("`.+`", self._next):
            return Name(self._take()[1:-1])
        if not re.fullmatch(_NAME, self._next):
            raise self._unexpected("a column or a number")
        name = self._take()
        return Call(name, self._arguments(depth, several=True)) if self._next == "(" else Name(name)

    def _arguments(self, depth: int, *, several: bool) -> tuple[Expression, ...]:
        arguments: list[Expression] = []
        while not arguments or (several and self._next == ","):
            self._take()
            arguments.append(self._expression(0, depth + 1))
        self._expect(")")
        return tuple(arguments)

    def _expect(self, token: str) -> None:
        if self._next != token:
            raise self._unexpected(repr(token) if token else "an operator")
        self._take()

    def _unexpected(self, wanted: str) -> InputError:
        token, place = self._tokens[-1]
        found = f"has {token[:40]!r} at character {place + 1}" if token else "ends"
        return InputError(f"the formula {found} where {wanted} should be")
