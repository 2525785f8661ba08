"""Finds the least deviance by Newton's method in a trust region.

Theta needs no bounds: a variance is a square, so zero is an ordinary point, where the exact Hessian tells
a minimum from a saddle.
"""

from collections.abc import Callable

import numpy as np

from gardenpath.stats.crossproducts import CrossProducts
from gardenpath.stats.deviance import Deviance
from gardenpath.stats.variables import Floats
from gardenpath.v1.stats_pb2 import Optimization

MAX_ITERATIONS = 300
GOAL = 1e-9
"""The search goes on until the deviance can fall by no more than this."""
CONVERGED = 1e-4
"""Rounding may end it sooner. It has converged if the deviance can fall by no more than this."""
_WARM_UPS = 2


def minimize(sums: CrossProducts, reml: bool) -> tuple[Deviance, Optimization]:
    record = Optimization(optimizer="trust-region Newton")

    def evaluate(theta: Floats) -> Deviance | None:
        record.evaluations += 1
        try:
            return Deviance(sums, theta, reml)
        except np.linalg.LinAlgError:
            return None

    diagonal = np.concatenate([rows == columns for rows, columns in (g.free for g in sums.groupings)])
    point = Deviance(sums, 0.3 * diagonal, reml)
    for _ in range(_WARM_UPS):
        point = evaluate(point.theta * _rescaling(point)) or point
    point = _descend(point, evaluate, record)
    record.remaining = remaining(point)
    record.converged = record.remaining < CONVERGED
    return point, record


def remaining(point: Deviance) -> float:
    """How far the deviance can fall by its quadratic model, within a sizeable step."""
    return _step(point, 1.0)[1]


def _rescaling(point: Deviance) -> Floats:
    """The Fellner-Schall update of each variance, which finds its order of magnitude in a step or two."""
    ratios = [
        (np.diag(observed) / np.diag(expected).clip(1e-12))[grouping.free[0]]
        for grouping, (expected, observed) in zip(point.sums.groupings, point.expected_and_observed, strict=True)
    ]
    return np.asarray(np.concatenate(ratios).clip(1e-2, 1e4) ** 0.5)


def _descend(point: Deviance, evaluate: Callable[[Floats], Deviance | None], record: Optimization) -> Deviance:
    radius = 0.5
    for _ in range(MAX_ITERATIONS):
        if remaining(point) < GOAL or radius < 1e-9:
            break
        record.iterations += 1
        step, expected = _step(point, radius)
        trial = evaluate(point.theta + step * point.scales)
        rounding = 1e-12 * point.sums.rows
        achieved = (point.value - trial.value + rounding) / (expected + rounding) if trial else -1
        if achieved < 0.25:
            radius = float(np.linalg.norm(step)) / 3
        elif achieved > 0.75:
            radius = max(radius, 2 * float(np.linalg.norm(step)))
        if trial and achieved > 0:
            point = trial
    return point


def _step(point: Deviance, radius: float) -> tuple[Floats, float]:
    """The best step of at most this length under the quadratic model, and the fall that it promises."""
    curvatures, axes = np.linalg.eigh(point.hessian * np.outer(point.scales, point.scales))
    slopes = axes.T @ (point.gradient * point.scales)
    shifted = curvatures - min(curvatures[0], 0) + 1e-10
    for _ in range(50):
        step = -slopes / shifted
        length = np.linalg.norm(step)
        if length <= 1.01 * radius:
            break
        shifted += (length / radius - 1) * length**2 / (step**2 / shifted).sum()
    if curvatures[0] < -1e-8 and length < radius:
        # At a saddle the slope shows no way down, but the curvature does.
        step[0] = np.copysign(np.sqrt(radius**2 - step[1:] @ step[1:]), step[0])
    return axes @ step, float(-(slopes + curvatures * step / 2) @ step)
