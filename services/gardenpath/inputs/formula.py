"""lme4's formulas, expanded into terms by R's rules."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from gardenpath.errors import InputError, nearest
from gardenpath.inputs.expressions import Call, Expression, Name, Number, parse, walk

MAX_TERMS = 1024
MAX_DEGREE = 12
NUMERIC_FUNCTIONS = ("I", "abs", "exp", "log", "log10", "log1p", "log2", "scale", "sqrt")
FACTOR_FUNCTIONS = ("C", "as.factor", "factor")
CODINGS = {"contr.sum": True, "sum": True, "contr.treatment": False, "treatment": False}
_ARITHMETIC = ("+", "-", "*", "/", "^", "(")
_SURPRISAL = re.compile(r"surp(_prev([2-9])?)?")

type Term = tuple[Expression, ...]
"""The variables of an interaction. The intercept has none."""
INTERCEPT: Term = ()


@dataclass(frozen=True)
class RandomTerm:
    """Effects that may correlate with each other, for each level of a grouping factor."""

    terms: tuple[Term, ...]
    group: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: Expression
    fixed: tuple[Term, ...]
    random: tuple[RandomTerm, ...]

    @property
    def predictors(self) -> list[Expression]:
        terms = [*self.fixed, *(term for random in self.random for term in random.terms)]
        return list(dict.fromkeys(variable for term in terms for variable in term))

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(name for random in self.random for name in random.group))

    @property
    def explanatory_columns(self) -> list[str]:
        used = [name for variable in self.predictors for name in columns_of(variable)]
        return list(dict.fromkeys([*used, *self.groups]))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*columns_of(self.outcome), *self.explanatory_columns]))

    @property
    def labels(self) -> list[str]:
        """The columns that are only ever used as names of levels, whatever they look like."""
        others = [variable for variable in (self.outcome, *self.predictors) if not is_factor_call(variable)]
        measured = {name for variable in others for name in columns_of(variable)}
        return [name for name in self.columns if name not in measured]

    def without(self, unwanted: Callable[[str], bool]) -> Formula:
        """Drops every term, fixed or random, that uses an unwanted column."""

        def kept(terms: Iterable[Term]) -> tuple[Term, ...]:
            return tuple(term for term in terms if not any(unwanted(c) for v in term for c in columns_of(v)))

        random = tuple(RandomTerm(kept(part.terms), part.group) for part in self.random if kept(part.terms))
        text = f"{self.text}, without {', '.join(filter(unwanted, self.columns))}"
        return replace(self, text=text, fixed=kept(self.fixed), random=random)


def is_factor_call(variable: Expression) -> bool:
    return isinstance(variable, Call) and variable.function in FACTOR_FUNCTIONS


def columns_of(variable: Expression) -> list[str]:
    if isinstance(variable, Call) and is_factor_call(variable):
        variable = variable.arguments[0]
    return [part.name for part in walk(variable) if isinstance(part, Name)]


def surprisal_lag(column: str) -> int | None:
    """How many words back `surp`, `surp_prev` or `surp_prev2` looks; None for any other column."""
    match = _SURPRISAL.fullmatch(column)
    return None if match is None else int(match[2] or bool(match[1]))


def is_surprisal(column: str) -> bool:
    return surprisal_lag(column) is not None


def parse_formula(text: str) -> Formula:
    match parse(text):
        case Call("~", (outcome, predictors)):
            _check_numeric(outcome)
        case _:
            raise InputError("a formula has the form `outcome ~ predictors + (effects | group)`")
    parts = list(_summands(predictors))
    random = [term for sign, part in parts for term in _random_terms(part, sign)]
    if not random:
        raise InputError("the formula has no random effects; add some, such as `+ (1 | subject)`")
    fixed = _terms([(sign, part) for sign, part in parts if not _bar(part)])
    formula = Formula(" ".join(text.split()), outcome, fixed, tuple(dict.fromkeys(random)))
    if outcome in formula.predictors:
        raise InputError(f"the formula has {outcome} on both sides")
    return formula


def _summands(expression: Expression) -> Iterator[tuple[str, Expression]]:
    match expression:
        case Call("+" | "-" as sign, (*left, right)):
            for part in left:
                yield from _summands(part)
            yield sign, right
        case _:
            yield "+", expression


def _bar(expression: Expression) -> Call | None:
    match expression:
        case Call("(", (Call("|" | "||") as bar,)):
            return bar
    return None


def _random_terms(expression: Expression, sign: str) -> list[RandomTerm]:
    if not (bar := _bar(expression)):
        return []
    terms = _terms(list(_summands(bar.arguments[0])))
    if not terms or sign == "-":
        raise InputError(f"the formula's part {expression} adds no effects")
    blocks = [terms] if bar.function == "|" else [(term,) for term in terms]
    return [RandomTerm(block, group) for group in _groups(bar.arguments[1]) for block in blocks]


def _groups(expression: Expression) -> list[tuple[str, ...]]:
    """`a/b` is `b:a` and `a`, as lme4 names them."""
    match expression:
        case Name(name):
            return [(name,)]
        case Call("(", (inner,)):
            return _groups(inner)
        case Call(":" | "/" as operator, (left, right)):
            outer, inner_groups = _groups(left), _groups(right)
            if operator == "/":
                return [*(group + outer[0] for group in inner_groups), *outer]
            if len(outer) == len(inner_groups) == 1:
                return [outer[0] + inner_groups[0]]
    raise InputError(f"the formula groups by {expression}, but a group is a column, `a:b` or `a/b`")


def _terms(parts: list[tuple[str, Expression]]) -> tuple[Term, ...]:
    """Lower orders first, and within a term the variables in the order in which the formula first names them."""
    intercept, terms = True, list[frozenset[Expression]]()
    order: dict[Expression, int] = {}
    for sign, part in parts:
        if isinstance(part, Number) and part.value in (0, 1):
            intercept = (part.value == 1) == (sign == "+")
        else:
            terms = _combined(sign, terms, _expanded(part, order))
    ordered = [tuple(sorted(term, key=order.__getitem__)) for term in sorted(terms, key=len)]
    return (INTERCEPT, *ordered) if intercept else tuple(ordered)


def _expanded(expression: Expression, order: dict[Expression, int]) -> list[frozenset[Expression]]:
    match expression:
        case Call("(" | "+", (inner,)):
            return _expanded(inner, order)
        case Call("^", (base, Number(power))) if power in range(1, MAX_DEGREE + 1):
            terms = product = _expanded(base, order)
            for _ in range(int(power) - 1):
                product = _combined(":", terms, product)
            return product
        case Call("+" | "-" | "*" | "/" | ":" as operator, (left, right)):
            return _combined(operator, _expanded(left, order), _expanded(right, order))
        case Call("|" | "||"):
            raise InputError(f"write the random effects {expression} as a term of their own: `+ ({expression})`")
        case Number() | Call("-" | "^" | "~"):
            raise InputError(f"the formula's part {expression} is not a term; put arithmetic inside I(…)")
    _check_variable(expression)
    order.setdefault(expression, len(order))
    return [frozenset([expression])]


def _combined(
    operator: str, left: list[frozenset[Expression]], right: list[frozenset[Expression]]
) -> list[frozenset[Expression]]:
    if operator == "-":
        return [term for term in left if term not in right]
    if operator == "/":
        return _combined("+", left, _combined(":", [frozenset().union(*left)], right))
    terms = dict.fromkeys([] if operator == ":" else left + right)
    for first in left if operator in ":*" else []:
        if len(terms) <= MAX_TERMS:
            terms.update(dict.fromkeys(first | second for second in right))
    if len(terms) > MAX_TERMS:
        raise InputError(f"the formula expands to more than {MAX_TERMS:,} terms")
    return list(terms)


def _check_variable(expression: Expression) -> None:
    match expression:
        case Call("factor" | "as.factor" | "C", (Name(),)):
            pass
        case Call("C", (Name(), Name(coding))) if coding in CODINGS:
            pass
        case Call("poly", (inner, Number(degree))) if degree in range(1, MAX_DEGREE + 1):
            _check_numeric(inner)
        case _:
            _check_numeric(expression)


def _check_numeric(expression: Expression) -> None:
    usage = {"poly": f"poly(x, 2), up to degree {MAX_DEGREE}", "C": "C(column, contr.sum)"}
    functions = (*NUMERIC_FUNCTIONS, *FACTOR_FUNCTIONS, "poly")
    for part in walk(expression):
        if not isinstance(part, Call) or part.function in _ARITHMETIC:
            continue
        if part.function not in functions:
            raise InputError(f"a formula cannot use {part.function!r} there; {nearest(part.function, functions)}")
        if part.function not in NUMERIC_FUNCTIONS or len(part.arguments) > 1:
            example = usage.get(part.function, f"{part.function}(column)")
            raise InputError(f"the formula cannot use {part} in that way; write a term such as {example}")
    if not columns_of(expression):
        raise InputError(f"the formula's part {expression} uses no column")
