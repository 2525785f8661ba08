from itertools import product

import numpy as np
import pytest
from scipy import stats

import gardenpath
from gardenpath.stats.held_out import compare_gains, held_out_log_likelihood
from gardenpath.v1.stats_pb2 import HeldOutGain
from tests.stats.designs import design_of, simulated


def test_each_sentence_is_scored_by_a_fit_that_never_saw_it():
    rows, formula = simulated(2, items=6), "y ~ x + (x | subject) + (1 | item)"
    sentences = np.unique(rows["item"], return_inverse=True)[1]
    sums, converged = held_out_log_likelihood(design_of(rows, formula), sentences, folds=6)
    assert converged
    for sentence in range(6):
        fit, unseen = gardenpath.fit(rows[sentences != sentence], formula), rows[sentences == sentence]
        variance = fit.variances.query("group in ('item', 'Residual')")["vcov"].sum()
        expected = stats.norm.logpdf(unseen["y"], fit.predict(unseen), np.sqrt(variance)).sum()
        assert sums[sentence] == pytest.approx(expected, abs=1e-3)


def test_the_permutation_test_is_near_the_exact_one():
    first, second = np.random.RandomState(4).normal([[0.5], [0]], size=(2, 12))
    flipped = np.array(list(product((-1, 1), repeat=12))) @ (first - second)
    test = compare_gains(*([HeldOutGain(gains=gains, rows=[5] * 12)] for gains in (first, second)))
    assert test.per_word == pytest.approx((first - second).sum() / 60)
    assert test.p == pytest.approx(np.mean(np.abs(flipped) >= abs((first - second).sum()) - 1e-9), abs=0.015)
