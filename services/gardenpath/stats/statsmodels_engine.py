"""Lets statsmodels' MixedLM find the variances, for a model with one grouping factor."""

import warnings

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams

from gardenpath.errors import InputError
from gardenpath.stats.crossproducts import CrossProducts
from gardenpath.stats.design import Design
from gardenpath.stats.deviance import Deviance
from gardenpath.stats.newton import remaining
from gardenpath.v1.stats_pb2 import Optimization

# statsmodels approaches a variance of zero without reaching it. This much leaves a chi-square's decimals alone.
CONVERGED = 1e-2


def minimize(design: Design, sums: CrossProducts, reml: bool) -> tuple[Deviance, Optimization]:
    """MixedLM can report convergence short of the optimum, so its answer is checked against the gradient."""
    if len(sums.groupings) > 1:
        groups = " and ".join(grouping.blocks[0].group for grouping in sums.groupings)
        raise InputError(f"statsmodels takes one grouping factor, not {groups}; use the default engine")
    (grouping,) = sums.groupings
    fixed = design.fixed[:, sums.kept[:-1]]
    mask = np.zeros((grouping.width, grouping.width))
    mask[grouping.free] = 1
    free = MixedLMParams.from_components(np.ones(fixed.shape[1]), np.maximum(mask, mask.T))
    model = MixedLM(design.outcome, fixed, grouping.blocks[0].codes, grouping.columns())
    record = Optimization(optimizer="statsmodels MixedLM")
    points, start = [], None
    for method in ("bfgs", "lbfgs", "cg") * 2:
        with warnings.catch_warnings(action="ignore"):
            try:
                result = model.fit(start, reml=reml, free=free, method=[method], full_output=True, maxiter=500)
            except np.linalg.LinAlgError:
                continue
        start = result.params_object
        record.evaluations += result.hist[-1]["fcalls"]
        factor = np.linalg.cholesky(result.cov_re_unscaled + 1e-14 * np.eye(grouping.width))
        points.append(Deviance(sums, np.asarray(factor)[grouping.free], reml))
        if remaining(points[-1]) < CONVERGED:
            break
    if not points:
        raise InputError("statsmodels met a singular matrix in this model; use the default engine")
    point = min(points, key=lambda point: point.value)
    record.remaining = remaining(point)
    record.converged = record.remaining < CONVERGED
    return point, record
