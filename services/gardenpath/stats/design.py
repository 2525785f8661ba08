"""Model matrices, with R's contrasts, column order and names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gardenpath.errors import InputError
from gardenpath.inputs.expressions import Expression
from gardenpath.inputs.formula import INTERCEPT, Formula, Term
from gardenpath.stats.variables import Factor, Floats, Indices, Numeric, Variables

MAX_COLUMNS = 2000
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class RandomBlock:
    group: str
    levels: list[str]
    codes: Indices
    names: list[str]
    columns: Floats


@dataclass(frozen=True)
class Design:
    formula: str
    outcome: Floats
    names: list[str]
    fixed: Floats
    random: list[RandomBlock]

    def rows(self, chosen: Indices) -> Design:
        """New rows follow the fitted ones, and have no outcome."""
        random = [replace(block, codes=block.codes[chosen], columns=block.columns[chosen]) for block in self.random]
        outcome = self.outcome[chosen[chosen < len(self.outcome)]]
        return replace(self, outcome=outcome, fixed=self.fixed[chosen], random=random)


def build_design(formula: Formula, variables: Variables) -> Design:
    predictor, group = cache(variables.predictor), cache(variables.group)
    random = []
    for part in formula.random:
        factor = group(part.group)
        names, columns = _matrix(part.terms, predictor, len(factor.codes))
        random.append(RandomBlock(":".join(part.group), factor.levels, factor.codes, names, columns))
    if not random:
        raise InputError(f"no random effects are left in {formula.text}")
    names, fixed = _matrix(formula.fixed, predictor, len(random[0].codes))
    return Design(formula.text, variables.outcome(formula.outcome), names, fixed, random)


def _matrix(
    terms: Sequence[Term], predictor: Callable[[Expression], Numeric | Factor], rows: int
) -> tuple[list[str], Floats]:
    names: list[str] = []
    columns: list[Floats] = []
    has_constant = INTERCEPT in terms
    for index, term in enumerate(terms):
        labels, products = [""], [np.ones(rows)]
        for variable in term:
            values = predictor(variable)
            # A factor gets contrasts if the rest of its term is in the model already, and otherwise all its levels.
            rest = set(term) - {variable}
            contrasted = any(rest <= set(earlier) for earlier in terms[:index]) or not rest
            if isinstance(values, Factor) and not has_constant:
                contrasted, has_constant = False, True
            width = len(names) + len(labels) * len(values.levels if isinstance(values, Factor) else values.suffixes)
            if width > MAX_COLUMNS or width * rows > MAX_CELLS:
                raise InputError(
                    f"with {variable} the model has {width:,} columns of {rows:,} rows; the limits are "
                    f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Should it be a number or a grouping factor?"
                )
            coded = _coded(values, contrasted) if isinstance(values, Factor) else values
            labels = [f"{label}:{variable}{suffix}" for suffix in coded.suffixes for label in labels]
            products = [product * column for column in coded.columns.T for product in products]
        names += [label.removeprefix(":") or "(Intercept)" for label in labels]
        columns += products
    return names, np.array(columns).reshape(len(columns), rows).T


def _coded(factor: Factor, contrasted: bool) -> Numeric:
    indicators = (factor.codes[:, None] == np.arange(len(factor.levels))).astype(float)
    if not contrasted:
        return Numeric(indicators, factor.levels)
    if factor.sum_coded:
        return Numeric(indicators[:, :-1] - indicators[:, -1:], [str(n) for n in range(1, len(factor.levels))])
    return Numeric(indicators[:, 1:], factor.levels[1:])
