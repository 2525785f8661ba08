import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag, null_space

from benchmarks.bands import Studies, claims, published_fits
from gardenpath.stats.curves import PENALTIES, best_penalty, critical_value, fit_curves, spline
from gardenpath.v1.stats_pb2 import CurvesRequest


def points(seeds, gap):
    random = np.random.RandomState(0)
    return [
        CurvesRequest.Point(network=name, seed=seed, quality=x, fit=x**2 + lift(x) + random.normal(0, 0.3))
        for name, lift, end in (("a", lambda x: 0, 8), ("b", gap, 9))
        for seed in range(seeds)
        for x in np.linspace(0, end, 9)
    ]


def test_a_difference_is_claimed_where_it_is_and_only_over_the_shared_range():
    (difference,) = fit_curves(points(6, lambda x: 2 * (x - 4))).differences
    assert (difference.band.x[0], difference.band.x[-1]) == (0, 8)
    np.testing.assert_allclose(difference.band.y, 2 * (np.array(difference.band.x) - 4), atol=0.6)
    first, second = difference.ranges
    assert (first.better, first.start, second.better, second.end) == ("a", 0, "b", 8)
    assert 3 < first.end < 4 < second.start < 5


def test_a_splines_swing_beside_a_step_is_no_difference():
    """All checkpoints lie on one line, but for one of `a` that is far above it."""
    random, places = np.random.RandomState(0), {"a": (0, 3, 3.2, 3.4, 3.8, 5), "b": (1, 3.3, 3.5, 4.5, 6, 7)}
    (difference,) = fit_curves(
        CurvesRequest.Point(network=name, seed=seed, quality=x, fit=x + 25 * (x == 3.4) + random.normal(0, 0.1))
        for name, own in places.items()
        for seed in range(5)
        for x in own
    ).differences
    assert {span.better for span in difference.ranges} == {"a"}


def test_four_seeds_get_curves_and_no_claim():
    curves = fit_curves(points(4, lambda x: 50))
    assert [len(curve.band.y) for curve in curves.curves] == [100, 100]
    assert not curves.differences[0].band.low
    assert not curves.differences[0].ranges


def test_residuals_that_never_turn_get_the_plain_t():
    assert critical_value(np.outer([1, -2, 0, 3, -2], np.linspace(1, 2, 50))) == pytest.approx(2.776, abs=1e-3)


def test_studies_without_a_true_difference_seldom_claim_one(data):
    studies, random = Studies(published_fits(data, "EEG"), ("SRN", "LSTM")), np.random.RandomState(0)
    assert np.mean([bool(claims(studies.draw(random, 6))) for _ in range(150)]) <= 0.07
    assert np.mean(["LSTM" in claims(studies.draw(random, 6, advantage=20)) for _ in range(30)]) > 0.8


def our_basis(x, grid):
    term = spline((x.min(), x.max()))
    return *(term.build_columns(at[:, None]).toarray() for at in (x, grid)), term.build_penalties().toarray()


def thin_plate_basis(x, grid):
    """mgcv's default, of rank 10 (Wood, 2003)."""
    values, vectors = np.linalg.eigh(np.abs(x[:, None] - x) ** 3)
    largest = vectors[:, np.argsort(-np.abs(values))[:10]]
    bends = largest @ null_space(np.vander(x, 2).T @ largest)
    columns = [np.hstack([np.abs(at[:, None] - x) ** 3 @ bends, np.vander(at, 2)]) for at in (x, grid)]
    return *columns, block_diag(bends.T @ columns[0][:, :-2] / 10, np.zeros((2, 2)))


@pytest.mark.parametrize("network", ["SRN", "GRU", "LSTM"])
@pytest.mark.parametrize("measure", ["EEG", "ET", "SPR"])
@pytest.mark.parametrize("basis_of", [our_basis, thin_plate_basis])
def test_the_published_mgcv_curves_come_back(data, basis_of, measure, network):
    """Their model has a shrunken term in quality times the number of the run, which their curves leave out."""
    theirs = pd.read_csv(data / f"frank2015/gam_{measure}.csv", sep="\t").query("rnntype == @network")
    fits = published_fits(data, measure).query("rnntype == @network")
    basis, on_grid, bending = basis_of(fits["quality"].to_numpy(), theirs["x"].to_numpy())
    basis = np.column_stack([basis, fits["quality"] * fits["rep"]])
    candidates = (block_diag(weight * bending, ridge) for weight in PENALTIES for ridge in np.logspace(0, 6, 25))
    penalty = best_penalty(basis, fits["fit"].to_numpy(), candidates)
    weights = np.linalg.solve(basis.T @ basis + penalty, basis.T @ fits["fit"])
    gap = (np.abs(on_grid @ weights[:-1] - theirs["fit"]) / theirs["se"]).max()
    print(gap)
    # This one curve bends more than a basis of rank 10 can follow, and ours has 20.
    assert gap < (0.75 if (basis_of, measure, network) == (our_basis, "ET", "LSTM") else 0.5)
