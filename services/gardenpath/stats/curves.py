"""Curves of fit against quality, with bands that take the seed, not the checkpoint, as the unit."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pygam
from scipy import optimize, special

from gardenpath.stats.variables import Floats
from gardenpath.v1.stats_pb2 import Band, Curves, CurvesRequest

ALPHA = 0.05
LEAST_SEEDS = 5
LEAST_CHECKPOINTS = 3
SPLINES = 20
PENALTIES = np.logspace(-2, 4, 49)
GRID_POINTS = 100


@dataclass(frozen=True)
class Seed:
    quality: Floats
    fit: Floats


def fit_curves(points: Iterable[CurvesRequest.Point]) -> Curves:
    networks = _by_network(points)
    if not networks:
        return Curves()
    smoother = Smoother(networks)
    curves = Curves()
    for name, seeds in networks.items():
        grid = np.linspace(*_extent(seeds.values()), GRID_POINTS)
        curves.curves.add(network=name, band=_band(grid, smoother.by_seed(list(seeds.values()), grid), 0))
    for first, second in combinations(networks, 2):
        shared = sorted(networks[first].keys() & networks[second].keys())
        sides = [[networks[name][seed] for seed in shared] for name in (first, second)]
        if shared and (band := _difference(smoother, *sides)):
            ranges = _ranges(band, first, second)
            curves.differences.add(first=first, second=second, seeds=len(shared), band=band, ranges=ranges)
    return curves


def spline(edges: tuple[float, float]) -> Any:
    """pyGAM's cubic spline, whose penalty is on bending alone."""
    return pygam.s(0, n_splines=SPLINES, lam=1, edge_knots=edges).compile(np.array(edges)[:, None])


def best_penalty(basis: Floats, values: Floats, candidates: Iterable[Floats]) -> Floats:
    """By generalized cross-validation, as mgcv chooses it."""
    gram = basis.T @ basis

    def score(penalty: Floats) -> float:
        solver = np.linalg.lstsq(gram + penalty, basis.T)[0]
        left = len(values) - np.trace(solver @ basis)
        return float(((values - basis @ solver @ values) ** 2).sum() / max(left, 1e-9) ** 2)

    return min(candidates, key=score)


class Smoother:
    """One basis and one penalty for all networks, so that smoothing itself makes no difference between them."""

    def __init__(self, networks: dict[str, dict[int, Seed]]) -> None:
        self._spline = spline(_extent(seed for seeds in networks.values() for seed in seeds.values()))
        bending = self._spline.build_penalties().toarray()
        penalties = []
        for seeds in networks.values():
            pooled = _pooled(seeds.values())
            penalty = best_penalty(self._basis(pooled.quality), pooled.fit, (weight * bending for weight in PENALTIES))
            # A seed gets its share, which makes the mean of the seeds' curves as smooth as the pooled one.
            penalties.append(penalty / len(seeds))
        self._penalty = min(penalties, key=np.trace)

    def by_seed(self, seeds: list[Seed], grid: Floats) -> Floats:
        return np.array([self._weights(seed) for seed in seeds]) @ self._basis(grid).T

    def _weights(self, seed: Seed) -> Floats:
        basis = self._basis(seed.quality)
        return np.asarray(np.linalg.lstsq(basis.T @ basis + self._penalty, basis.T @ seed.fit)[0])

    def _basis(self, quality: Floats) -> Floats:
        return np.asarray(self._spline.build_columns(quality[:, None]).toarray())


def _difference(smoother: Smoother, first: list[Seed], second: list[Seed]) -> Band | None:
    """None if the two never have the same quality."""
    starts, ends = zip(_extent(first), _extent(second), strict=True)
    if max(starts) >= min(ends):
        return None
    grid = np.linspace(max(starts), min(ends), GRID_POINTS)

    def differences(first: list[Seed], second: list[Seed]) -> Floats:
        return smoother.by_seed(second, grid) - smoother.by_seed(first, grid)

    # The networks' checkpoints lie at different qualities, so even one true curve smooths into two.
    # The band is widened by the gap that their common curve would show.
    common = [_pooled([*first, *second])]
    alike = [[Seed(one.quality, smoother.by_seed(common, one.quality)[0]) for one in side] for side in (first, second)]
    band = _band(grid, differences(first, second), np.abs(differences(*alike).mean(axis=0)))
    if band.low:
        # Beside a sharp step all seeds' splines swing alike, which their spread does not show.
        # So the band also covers what straight lines between the checkpoints give.
        shift = _straight(second, grid) - _straight(first, grid) - np.array(band.y)
        band.low[:], band.high[:] = band.low + np.minimum(shift, 0), band.high + np.maximum(shift, 0)
    return band


def _straight(seeds: list[Seed], grid: Floats) -> Floats:
    lines = [np.interp(grid, np.sort(seed.quality), seed.fit[np.argsort(seed.quality)]) for seed in seeds]
    return np.asarray(np.mean(lines, axis=0))


def _band(grid: Floats, by_seed: Floats, allowance: Floats | float) -> Band:
    mean = by_seed.mean(axis=0)
    if len(by_seed) < LEAST_SEEDS:
        return Band(x=grid, y=mean)
    margin = critical_value(by_seed - mean) * by_seed.std(axis=0, ddof=1) / np.sqrt(len(by_seed)) + allowance
    return Band(x=grid, y=mean, low=mean - margin, high=mean + margin)


def critical_value(residuals: Floats) -> float:
    """What |t| exceeds anywhere along the curve with probability ALPHA, by the tube formula for a t process.

    The more the seeds' residuals turn along the curve, the more independent looks there are.
    """
    freedom = len(residuals) - 1
    directions = residuals / np.linalg.norm(residuals, axis=0).clip(1e-300)
    length = np.linalg.norm(np.diff(directions, axis=1), axis=0).sum()

    def excess(t: float) -> float:
        crossings = length / np.pi * (1 + t**2 / freedom) ** ((1 - freedom) / 2)
        return float(2 * special.stdtr(freedom, -t) + crossings - ALPHA)

    return float(optimize.brentq(excess, 0, 1e4))


def _ranges(band: Band, first: str, second: str) -> list[Curves.Range]:
    ranges = []
    for better, clear in ((first, np.array(band.high) < 0), (second, np.array(band.low) > 0)):
        edges = np.flatnonzero(np.diff(clear, prepend=False, append=False)).reshape(-1, 2)
        ranges += [Curves.Range(better=better, start=band.x[start], end=band.x[stop - 1]) for start, stop in edges]
    return sorted(ranges, key=lambda span: span.start)


def _by_network(points: Iterable[CurvesRequest.Point]) -> dict[str, dict[int, Seed]]:
    """Leaves out any seed with too few distinct checkpoints for a curve."""
    grouped: dict[tuple[str, int], list[tuple[float, float]]] = {}
    for point in points:
        grouped.setdefault((point.network, point.seed), []).append((point.quality, point.fit))
    networks: dict[str, dict[int, Seed]] = {}
    for (network, seed), pairs in grouped.items():
        if len(dict(pairs)) >= LEAST_CHECKPOINTS:
            networks.setdefault(network, {})[seed] = Seed(*np.array(pairs).T)
    return networks


def _pooled(seeds: Iterable[Seed]) -> Seed:
    return Seed(*np.concatenate([[seed.quality, seed.fit] for seed in seeds], axis=1))


def _extent(seeds: Iterable[Seed]) -> tuple[float, float]:
    quality = _pooled(seeds).quality
    return float(quality.min()), float(quality.max())
