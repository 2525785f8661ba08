import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import mixedlm

import gardenpath
from gardenpath.errors import InputError
from gardenpath.stats import newton
from gardenpath.stats.mixed import MixedModel
from gardenpath.v1.stats_pb2 import STATSMODELS
from tests.stats.designs import design_of, simulated

ROWS = simulated(3)
FORMULA = "y ~ x + z + (x | subject) + (1 | item)"


def test_statsmodels_finds_the_same_by_subject_model():
    theirs = mixedlm("y ~ x + z", ROWS, groups="subject", re_formula="~x").fit(reml=False)
    ours = gardenpath.fit(ROWS, "y ~ x + z + (x | subject)")
    assert ours.loglik == pytest.approx(theirs.llf, abs=1e-4)
    np.testing.assert_allclose(ours.coefficients["estimate"], theirs.fe_params, atol=1e-4)


@pytest.mark.parametrize("random", ["(x | subject)", "(x + z || subject)"])
def test_the_statsmodels_engine_agrees_with_ours(random):
    design = design_of(ROWS, f"y ~ x + z + {random}")
    ours, theirs = MixedModel(design).summary(), MixedModel(design, engine=STATSMODELS).summary()
    assert (theirs.optimization.optimizer, theirs.optimization.converged) == ("statsmodels MixedLM", True)
    assert theirs.deviance == pytest.approx(ours.deviance, abs=0.01)


def test_wildly_different_scales_change_only_the_units():
    plain = gardenpath.fit(ROWS, FORMULA)
    scaled = gardenpath.fit(ROWS.assign(x=1e7 * ROWS["x"] + 1e11, z=1e-9 * ROWS["z"]), FORMULA)
    assert (scaled.converged, scaled.singular) == (True, False)
    assert scaled.deviance == pytest.approx(plain.deviance, abs=1e-4)
    np.testing.assert_allclose(scaled.coefficients["z"][1:], plain.coefficients["z"][1:], atol=1e-4)


def test_the_order_of_the_rows_changes_nothing():
    shuffled = gardenpath.fit(ROWS.sample(frac=1, random_state=0), FORMULA)
    pd.testing.assert_frame_equal(shuffled.coefficients, gardenpath.fit(ROWS, FORMULA).coefficients, rtol=1e-5)


def test_an_aliased_column_is_left_out_and_named():
    fit = gardenpath.fit(ROWS.assign(both=ROWS["x"] + ROWS["z"]), f"{FORMULA} + both")
    assert fit.deviance == pytest.approx(gardenpath.fit(ROWS, FORMULA).deviance)
    assert "earlier columns span them: both" in str(fit)


def test_compared_models_share_their_rows_and_say_which_were_dropped():
    rows = ROWS.assign(z=ROWS["z"].mask(ROWS.index < 7), y=ROWS["y"].mask(ROWS.index.isin([0, 20])))
    test = gardenpath.compare(rows, "y ~ x + (1 | subject)", FORMULA)
    assert test.baseline.n == test.model.n == len(ROWS) - 8
    assert (test.df, test.baseline.dropped) == (4, {"no y": 2, "no z": 6})
    assert "Dropped 6 rows with no z." in str(test)


def test_a_fit_that_was_cut_short_says_so(monkeypatch, store):
    monkeypatch.setattr(newton, "MAX_ITERATIONS", 0)
    fit = gardenpath.fit(ROWS, FORMULA)
    assert not fit.converged
    assert "DID NOT CONVERGE" in str(fit)


def test_a_new_level_gets_no_random_effect_and_an_incomplete_row_no_prediction():
    fit = gardenpath.fit(ROWS, FORMULA)
    new = pd.DataFrame({"x": [2, np.nan], "z": 3, "subject": 999, "item": "new"}, index=["a", "b"])
    expected = pd.Series({"a": fit.coefficients["estimate"] @ [1, 2, 3], "b": np.nan}, name="prediction")
    pd.testing.assert_series_equal(fit.predict(new), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z": 4}, "z is 4 in every row"),
        ({"z": "same"}, "z has only one level"),
        ({"item": "one"}, "grouping factor item has only one level"),
        ({"z": ROWS["z"].mask(ROWS.index == 4, np.inf)}, "row 5: z is infinite"),
        ({"y": 2 * ROWS["x"]}, "predict it exactly"),
        ({"y": ROWS["subject"] ** 2}, "never varies within their levels"),
        ({"item": ROWS.index}, "cannot be told from the residual"),
        ({"y": np.nan}, "no row is complete"),
    ],
    ids=range(8),
)
def test_data_that_cannot_be_fitted_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        gardenpath.fit(ROWS.assign(**change), FORMULA)


@pytest.mark.parametrize(
    ("baseline", "message"),
    [("y ~ form + (1 | subject)", "lacks formcleft"), ("y ~ (1 | block)", "not nested"), (FORMULA, "adds nothing")],
)
def test_only_nested_models_are_compared(baseline, message):
    with pytest.raises(InputError, match=message):
        gardenpath.compare(ROWS, baseline, FORMULA)
