"""A fitted linear mixed model: its estimates, tests and predictions."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from gardenpath.errors import InputError
from gardenpath.stats import newton
from gardenpath.stats.crossproducts import CrossProducts
from gardenpath.stats.design import Design, RandomBlock
from gardenpath.stats.variables import Floats
from gardenpath.v1.stats_pb2 import GARDENPATH, STATSMODELS, Coefficient, Engine, ModelFit

SINGULAR = 1e-4
"""lme4's bound on a relative standard deviation."""


class MixedModel:
    def __init__(self, design: Design, *, reml: bool = False, engine: Engine.ValueType = GARDENPATH) -> None:
        self.design, self.reml = design, reml
        sums = CrossProducts(design)
        self._kept = sums.kept[:-1]
        self.names = [design.names[index] for index in self._kept]
        if engine == STATSMODELS:
            from gardenpath.stats import statsmodels_engine  # statsmodels takes a second to load.

            self.point, self.optimization = statsmodels_engine.minimize(design, sums, reml)
        else:
            self.point, self.optimization = newton.minimize(sums, reml)
        if not self.optimization.converged and np.abs(self.point.theta).max() > 1e5:
            raise InputError("the random effects predict the outcome exactly: it never varies within their levels")

    def summary(self) -> ModelFit:
        point = self.point
        fit = ModelFit(
            formula=self.design.formula,
            reml=self.reml,
            n=point.sums.rows,
            deviance=point.value,
            parameters=len(self.names) + len(point.theta) + 1,
            singular=any(np.linalg.svd(factor, compute_uv=False)[-1] < SINGULAR for factor in point.factors),
            optimization=self.optimization,
            coefficients=[self.test(name, {name: 1}) for name in self.names],
            sigma=np.sqrt(point.residual_variance),
            aliased=[name for name in self.design.names if name not in self.names],
        )
        for block, covariance, _ in self._blocks():
            fit.components.add(
                group=block.group, levels=len(block.levels), terms=block.names, covariance=covariance.ravel()
            )
        return fit

    def test(self, name: str, weights: dict[str, float]) -> Coefficient:
        """A weighted sum of coefficients, with Satterthwaite's degrees of freedom."""
        point = self.point
        contrast = np.array([weights.get(column, 0) for column in self.names], float)
        estimate = contrast @ point.coefficients
        se = np.sqrt(point.residual_variance) * np.linalg.norm(contrast @ point.coefficient_root)
        gradient = point.log_variance_gradient(contrast)
        df = 1 / (float(gradient @ self._inverse_hessian @ gradient) + 1 / point.freedom)
        return t_test(name, estimate, se, df)

    def modes(self) -> pd.DataFrame:
        tables = [
            pd.DataFrame({"group": block.group, "level": block.levels, "term": name, "mode": column})
            for block, _, modes in self._blocks()
            for name, column in zip(block.names, modes.T, strict=True)
        ]
        return pd.concat(tables, ignore_index=True)

    def predict(self, rows: Design) -> tuple[Floats, Floats]:
        """The mean and variance of other rows. A level that the fit never saw adds variance, not an effect."""
        mean = rows.fixed[:, self._kept] @ self.point.coefficients
        variance = np.full(len(mean), self.point.residual_variance)
        for (block, covariance, modes), new in zip(self._blocks(), rows.random, strict=True):
            seen = np.isin(new.codes, block.codes)
            mean += seen * (new.columns * modes[new.codes]).sum(axis=1)
            variance += ~seen * (new.columns @ covariance * new.columns).sum(axis=1)
        return mean, variance

    def _blocks(self) -> Iterator[tuple[RandomBlock, Floats, Floats]]:
        """Each block in the formula's order, with its covariance and its conditional modes."""
        found = {}
        for index, grouping in enumerate(self.point.sums.groupings):
            root = grouping.basis @ self.point.factors[index]
            covariance, modes = self.point.residual_variance * root @ root.T, self.point.modes(index)
            start = 0
            for block in grouping.blocks:
                span = slice(start, start := start + len(block.names))
                found[id(block)] = block, covariance[span, span], modes[:, span]
        return (found[id(block)] for block in self.design.random)

    @cached_property
    def _inverse_hessian(self) -> Floats:
        """As in lmerTest, directions in which the deviance is flat are left out."""
        scales = self.point.scales
        curvatures, axes = np.linalg.eigh(self.point.hessian * np.outer(scales, scales))
        curved = curvatures > 1e-6
        axes = scales[:, None] * axes[:, curved]
        return np.asarray(axes / curvatures[curved] @ axes.T)


def t_test(name: str, estimate: float, se: float, df: float) -> Coefficient:
    margin, p = float(special.stdtrit(df, 0.975)) * se, 2 * float(special.stdtr(df, -abs(estimate / se)))
    return Coefficient(
        name=name, estimate=estimate, se=se, z=estimate / se, df=df, p=p, low=estimate - margin, high=estimate + margin
    )
