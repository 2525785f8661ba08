import numpy as np
import pytest

from gardenpath.stats.crossproducts import CrossProducts
from gardenpath.stats.deviance import Deviance
from tests.stats.designs import design_of, simulated


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize(
    "random", ["(x | subject)", "(x + z || subject) + (z | item) + (1 | block)", "(x | subject:block) + (1 | lab)"]
)
def test_the_derivatives_are_those_of_finite_differences(random, reml):
    sums = CrossProducts(design_of(simulated(1), f"y ~ x * form + {random}"))
    theta = np.random.RandomState(0).normal(size=sum(len(grouping.free[0]) for grouping in sums.groupings))
    point, step = Deviance(sums, theta, reml), 1e-5
    pairs = [[Deviance(sums, theta + sign * step * axis, reml) for sign in (1, -1)] for axis in np.eye(len(theta))]
    np.testing.assert_allclose(point.gradient, [(a.value - b.value) / (2 * step) for a, b in pairs], atol=1e-5)
    np.testing.assert_allclose(point.hessian, [(a.gradient - b.gradient) / (2 * step) for a, b in pairs], atol=1e-4)
