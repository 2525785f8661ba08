"""The shape of the surprisal effect: a natural cubic spline in place of the straight line."""

from dataclasses import replace

import numpy as np

from gardenpath.errors import InputError
from gardenpath.stats.comparison import likelihood_ratio
from gardenpath.stats.design import Design
from gardenpath.stats.mixed import MixedModel
from gardenpath.stats.variables import Floats
from gardenpath.v1.stats_pb2 import Shape

KNOT_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)
"""Harrell's placement of five knots."""


def fit_shape(design: Design, surprisal: Floats) -> Shape:
    """The random effects stay as they are, so the straight model is nested in the bent one."""
    knots = np.unique(np.quantile(surprisal, KNOT_QUANTILES))
    if len(knots) < 3:
        raise InputError("surprisal has too few distinct values to have a shape; set `shape: false`")
    bends = [f"bend {index + 1}" for index in range(len(knots) - 2)]
    fixed = np.column_stack([design.fixed, _bends(surprisal, knots)])
    bent = MixedModel(replace(design, names=[*design.names, *bends], fixed=fixed))
    shape = Shape(nonlinearity=likelihood_ratio(MixedModel(design).summary(), bent.summary()))

    units_per_nat = design.fixed[:, design.names.index("surp")].std() / surprisal.std()
    median = np.median(surprisal, keepdims=True)
    grid = np.linspace(np.quantile(surprisal, 0.01), np.quantile(surprisal, 0.99), 60)
    for x, bend in zip(grid, _bends(grid, knots) - _bends(median, knots), strict=True):
        effect = bent.test("", {"surp": (x - median[0]) * units_per_nat} | dict(zip(bends, bend, strict=True)))
        shape.band.x.append(x)
        shape.band.y.append(effect.estimate)
        shape.band.low.append(effect.low)
        shape.band.high.append(effect.high)
    return shape


def _bends(x: Floats, knots: Floats) -> Floats:
    """Truncated cubics, combined so that they are straight beyond the outer knots."""
    cubes = (x[:, None] - knots).clip(0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.asarray(divided[:, :-1] - divided[:, -1:])
