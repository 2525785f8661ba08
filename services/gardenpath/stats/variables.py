"""The values of a formula's variables, on the rows that have them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from gardenpath.errors import InputError, nearest
from gardenpath.inputs.expressions import Call, Expression, Name, Number
from gardenpath.inputs.formula import CODINGS, Formula, is_factor_call

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("(", "+", "I"), np.positive),
    "-": np.negative,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sqrt": np.sqrt,
}


@dataclass(frozen=True)
class Numeric:
    columns: Floats
    suffixes: list[str]


@dataclass(frozen=True)
class Factor:
    codes: Indices
    """-1 for a level that the fitted rows lack."""
    levels: list[str]
    sum_coded: bool = False


class Variables:
    """All formulas get the same rows: the table's complete ones, then any complete new ones to predict.

    As in R, `scale` and `poly` learn from the whole table, and levels from the rows that are fitted.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        formulas: Sequence[Formula],
        *,
        standardize: bool = False,
        sum_coding: bool = False,
        new: pd.DataFrame | None = None,
    ) -> None:
        columns = list(dict.fromkeys(name for formula in formulas for name in formula.columns))
        for name in columns:
            if name not in table:
                raise InputError(f"there is no column {name!r}; {nearest(name, map(str, table.columns))}")
        self._standardize, self._sum_coding = standardize, sum_coding
        self._size = len(table)
        self._table = table[columns]
        self._rows = np.ones(len(table), bool)
        self.dropped: dict[str, int] = {}
        for name in columns:
            missing = self._rows & table[name].isna().to_numpy()
            if missing.any():
                self.dropped[f"no {name}"] = int(missing.sum())
                self._rows &= ~missing
        self.fitted = int(self._rows.sum())
        if not self.fitted:
            raise InputError(f"no row is complete ({', '.join(self.dropped) or 'the table is empty'})")
        if new is not None:
            self.new_rows = new.notna().all(axis="columns").to_numpy()
            self._table = pd.concat([self._table, new])
            self._rows = np.concatenate([self._rows, self.new_rows])

    def outcome(self, expression: Expression) -> Floats:
        return self._finite(expression, self._evaluate(expression)[: self._size])

    def predictor(self, expression: Expression) -> Numeric | Factor:
        match expression:
            case Call("poly", (inner, Number(degree))):
                columns = self._polynomials(inner, int(degree))
                return Numeric(columns, [str(power + 1) for power in range(int(degree))])
            case Call(_, (Name(name), *coding)) if is_factor_call(expression):
                return self._categories(name, CODINGS[str(coding[0])] if coding else self._sum_coding)
            case Name(name) if not self._is_numeric(name):
                return self._categories(name, self._sum_coding)
        values = self._finite(expression, self._evaluate(expression))
        if np.ptp(values[: self.fitted]) == 0:
            raise InputError(f"{expression} is {values[0]:g} in every row, so it can have no effect")
        if self._standardize:
            values = (values - values[: self.fitted].mean()) / values[: self.fitted].std(ddof=1)
        return Numeric(values[:, None], [""])

    def group(self, names: Sequence[str]) -> Factor:
        factor = self._factor(names[0])
        for inner in map(self._factor, names[1:]):
            known = (factor.codes >= 0) & (inner.codes >= 0)
            pairs = np.where(known, factor.codes * len(inner.levels) + inner.codes, -1)
            seen = np.unique(pairs[: self.fitted])
            indices = zip(*np.divmod(seen, len(inner.levels)), strict=True)
            levels = [f"{factor.levels[first]}:{inner.levels[second]}" for first, second in indices]
            factor = Factor(pd.Index(seen).get_indexer(pd.Index(pairs)), levels)
        if len(factor.levels) < 2:
            raise InputError(f"the grouping factor {':'.join(names)} has only one level, {factor.levels[0]!r}")
        return factor

    def _is_numeric(self, name: str) -> bool:
        return types.is_numeric_dtype(self._table[name]) and not types.is_bool_dtype(self._table[name])

    def _factor(self, name: str) -> Factor:
        codes, values = pd.factorize(self._table[name][self._rows], sort=True)
        labels = values.tolist()
        order = np.unique(codes[: self.fitted]).tolist()
        if not isinstance(values, pd.CategoricalIndex) and isinstance(labels[0], str):
            # R's order in an English locale: a, A, b, B.
            order.sort(key=lambda code: (labels[code].casefold(), labels[code].swapcase()))
        ranks = np.full(len(labels), -1)
        ranks[order] = np.arange(len(order))
        return Factor(ranks[codes], [_level_name(labels[code]) for code in order])

    def _categories(self, name: str, sum_coded: bool) -> Factor:
        factor = self._factor(name)
        if len(factor.levels) < 2:
            raise InputError(f"{name} has only one level, {factor.levels[0]!r}, so it can have no effect")
        if (factor.codes < 0).any():
            row = np.flatnonzero(self._rows)[factor.codes.argmin()]
            raise InputError(f"{self._place(row)}: the fit has no level {self._table[name].iloc[row]!r} of {name}")
        return Factor(factor.codes, factor.levels, sum_coded)

    def _evaluate(self, expression: Expression) -> Floats:
        """On every row, complete or not."""
        if isinstance(expression, Number):
            return np.full(len(self._table), expression.value)
        if isinstance(expression, Name):
            column = self._table[expression.name]
            if not types.is_numeric_dtype(column):
                raise InputError(f"the formula needs numbers in {expression}, which holds text")
            return column.to_numpy(float, na_value=np.nan)
        arguments = list(map(self._evaluate, expression.arguments))
        with np.errstate(all="ignore"):
            if expression.function == "scale":
                known = self._known(expression.arguments[0], arguments[0])
                return np.asarray((arguments[0] - known.mean()) / known.std(ddof=1))
            return np.asarray((_OPERATORS if len(arguments) == 2 else _FUNCTIONS)[expression.function](*arguments))

    def _known(self, expression: Expression, values: Floats) -> Floats:
        """The table's values, for a transformation to learn from."""
        self._finite(expression, values[: self._size])
        known = values[: self._size][np.isfinite(values[: self._size])]
        if np.ptp(known) == 0:
            raise InputError(f"{expression} is {known[0]:g} in every row, so it can have no effect")
        return known

    def _polynomials(self, expression: Expression, degree: int) -> Floats:
        """R's orthonormal polynomials, each with a positive leading coefficient."""
        values = self._evaluate(expression)
        known = self._known(expression, values)
        if len(np.unique(known)) <= degree:
            raise InputError(f"poly({expression}, {degree}) needs more than {degree} distinct values")

        def powers(x: Floats) -> Floats:
            return np.vander((x - known.mean()) / known.std(), degree + 1, increasing=True)

        triangle = np.linalg.qr(powers(known), mode="r")
        basis = np.linalg.inv(triangle) * np.sign(np.diag(triangle))
        return np.asarray(powers(self._finite(expression, values)) @ basis[:, 1:])

    def _finite(self, expression: Expression, values: Floats) -> Floats:
        rows = self._rows[: len(values)]
        if (wrong := np.flatnonzero(rows & ~np.isfinite(values))).size:
            kind = "undefined" if np.isnan(values[wrong[0]]) else "infinite"
            others = f" here and in {wrong.size - 1:,} more rows" if wrong.size > 1 else ""
            raise InputError(f"{self._place(wrong[0])}: {expression} is {kind}{others}; exclude or correct that")
        return values[rows]

    def _place(self, row: int) -> str:
        return f"{self._table.index.name or 'row'} {self._table.index[row]}"


def _level_name(label: object) -> str:
    if isinstance(label, bool):
        return str(label).upper()
    return f"{label:.15g}" if isinstance(label, float) else str(label)
