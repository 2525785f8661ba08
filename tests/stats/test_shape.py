import numpy as np
import pytest

from gardenpath.stats.shape import fit_shape
from tests.stats.designs import design_of, simulated


@pytest.mark.parametrize("curvature", [0, 0.08])
def test_the_shape_follows_the_truth_and_bends_only_if_that_does(curvature):
    def truth(surprisal):
        return 0.2 * surprisal + curvature * surprisal**2

    rows = simulated(5, subjects=30, items=60)
    surprisal = np.random.RandomState(0).uniform(0, 10, len(rows))
    rows = rows.assign(surp=(surprisal - 5) / 3, y=rows["y"] + truth(surprisal))
    shape = fit_shape(design_of(rows, "y ~ surp + x + (x | subject) + (1 | item)"), surprisal)
    assert (shape.nonlinearity.p < 0.05) == bool(curvature)
    np.testing.assert_allclose(shape.band.y, truth(np.array(shape.band.x)) - truth(np.median(surprisal)), atol=0.5)
