import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gardenpath
from tests.stats.designs import simulated

FORMULAS = [
    "y ~ x + (1 | subject)",
    "y ~ x * form + (1 + x | subject) + (1 | item)",
    "y ~ x + z + (x + z || subject) + (z | item) + (1 | block)",
    "y ~ 0 + form + late:x + (0 + x | subject) + (1 | lab/subject/block)",
    "log(y) ~ scale(z) + poly(x, 3) + I(x * z / 2) + (1 | subject:block) + (1 | item)",
    "y ~ form / x + factor(block) + (form | subject)",
    "y ~ (x + z + late)^2 + I(2 * x) + (1 | subject) + (1 | item)",
    "y ~ C(form, contr.sum) * late + form:z + (1 | subject)",
]
# Without any spread in the slopes, most fits with slopes are singular.
CASES = [(formula, seed) for formula in FORMULAS for seed in range(4)]
EEG = "N400 ~ baseline + log_freq * nr_char + (1 + baseline + log_freq || subj_nr) + (1 | item)"
EYE_TRACKING = "log(RTfirstpass) ~ log_freq * prevfix + word_pos + (1 + log_freq | subj_nr) + (1 | item)"


def job(folder, rows, formula, seed=0):
    table = folder / f"{len(list(folder.iterdir()))}.csv"
    rows.assign(**{name: rows[name].map({True: "TRUE", False: "FALSE"}) for name in rows.select_dtypes(bool)}).to_csv(
        table, index=False
    )
    return {"table": str(table), "formula": formula, "reml": seed % 2 == 1, "sum_coding": seed == 2}


def by_lme4(folder, jobs):
    (folder / "jobs.json").write_text(json.dumps(jobs))
    script = Path(__file__).with_name("lme4.R")
    return json.loads(subprocess.run(["Rscript", script, folder / "jobs.json"], stdout=subprocess.PIPE).stdout)


@pytest.fixture(scope="module")
def references(r, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lme4")
    jobs = [
        job(folder, simulated(100 + index, slope_spread=0.5 * (seed < 3)), formula, seed)
        for index, (formula, seed) in enumerate(CASES)
    ]
    return list(zip(jobs, by_lme4(folder, jobs), strict=True))


def assert_agrees(job, theirs):
    ours = gardenpath.fit(job["table"], job["formula"], reml=job["reml"], sum_coding=job["sum_coding"])
    assert ours.converged
    assert (ours.n, ours.coefficients.index.tolist()) == (theirs["n"], theirs["names"])
    assert -1e-3 < ours.deviance - theirs["deviance"] < 1e-6
    assert (ours.aic, ours.bic) == pytest.approx((theirs["aic"], theirs["bic"]), abs=1e-3)
    estimate, se, df, _, p = np.array(theirs["coefficients"]).T
    np.testing.assert_allclose(ours.coefficients["estimate"] / se, estimate / se, atol=1e-3, rtol=0)
    np.testing.assert_allclose(ours.coefficients["se"], se, rtol=1e-3)
    np.testing.assert_allclose(ours.coefficients["df"], df, rtol=5e-3)
    np.testing.assert_allclose(ours.coefficients["p"], p, atol=2e-3)
    assert ours.singular == theirs["singular"]
    np.testing.assert_allclose(sorted(ours.variances["vcov"]), sorted(theirs["variances"]), rtol=5e-3, atol=1e-4)
    modes = (
        pd.DataFrame(theirs["modes"])
        .replace({"grpvar": "[()]"}, "", regex=True)
        .merge(ours.modes(), left_on=["grpvar", "grp", "term"], right_on=["group", "level", "term"], how="left")
    )
    np.testing.assert_allclose(modes["mode"], modes["condval"], atol=2e-3)
    np.testing.assert_allclose(ours.predict(job["table"])[:50], theirs["fitted"], atol=2e-3)


@pytest.mark.parametrize("case", range(len(CASES)))
def test_a_seeded_design_gets_lme4s_answers(references, case):
    assert_agrees(*references[case])


def test_the_seeded_designs_include_singular_and_regular_fits(references):
    assert {theirs["singular"] for _, theirs in references} == {True, False}


@pytest.mark.parametrize(("file", "formula"), [("data_EEG.csv", EEG), ("data_ET.csv", EYE_TRACKING)], ids=["EEG", "ET"])
def test_published_data_gets_lme4s_answers(r, data, tmp_path, file, formula):
    rows = pd.read_csv(data / "frank2015" / file, sep="\t").query("not reject_word and not reject_data")
    numeric = [name for name in ("baseline", "log_freq", "nr_char", "word_pos") if name in rows]
    rows[numeric] = (rows[numeric] - rows[numeric].mean()) / rows[numeric].std()
    jobs = [job(tmp_path, rows, formula)]
    assert_agrees(jobs[0], by_lme4(tmp_path, jobs)[0])
