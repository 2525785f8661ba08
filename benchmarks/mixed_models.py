"""Mixed models beside lme4 and statsmodels, one thread each: `python -m benchmarks.mixed_models [JOB…]`."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, alone, heading, peak_gib, row, timed
from gardenpath.inputs.formula import parse_formula
from gardenpath.parquet import to_parquet
from gardenpath.rpc.client import connect
from gardenpath.stats.design import build_design
from gardenpath.stats.mixed import MixedModel
from gardenpath.stats.variables import Variables
from gardenpath.v1.stats_pb2 import Regression, SurprisalRequest

FIXED = "N400 ~ surp + baseline + log_freq * nr_char * word_pos"
SLOPES = "1 + surp + baseline + log_freq + nr_char + word_pos"
EEG = f"{FIXED} + ({SLOPES} || subj_nr) + (1 | item)"
READING = "log(RTfirstpass) ~ surp + log_freq * nr_char * word_pos * prevfix"
READING += " + (1 + surp + log_freq + nr_char || subj_nr)"
PRIMING = "y ~ a * r + (a * r | network) + (a * r | prime_item) + (a * r | target_item)"


def published(file):
    def read(name):
        return pd.read_csv(DATA / "frank2015" / name, sep="\t", keep_default_na=False, na_values=["NA", "NaN", ""])

    rows = read(file).query("not reject_word and not reject_data")
    rows = rows.merge(read("SRP_DKL_unigram.txt").filter(regex="^(item|srp_)"), on="item")
    rows = rows.assign(surp=rows["srp_6-47M"]).dropna(subset="surp")
    numeric = rows.columns.intersection(["surp", "baseline", "log_freq", "nr_char", "word_pos"])
    rows[numeric] = (rows[numeric] - rows[numeric].mean()) / rows[numeric].std()
    return rows.astype({"prevfix": int}) if "prevfix" in rows else rows


def simulated_reading(subjects, items, each):
    random = np.random.RandomState(0)
    subject = np.repeat(np.arange(subjects), each)
    item = np.concatenate([random.permutation(items)[:each] for _ in range(subjects)])
    x = random.normal(size=len(item))
    level, slope = random.normal([[0], [0.3]], [[0.6], [0.2]], (2, subjects))[:, subject]
    y = level + slope * x + random.normal(0, 0.5, items)[item] + random.normal(size=len(x))
    return pd.DataFrame({"subject": subject, "item": item, "x": x, "y": y})


def simulated_priming(items):
    random = np.random.RandomState(0)
    network, prime, target, a, prime_language, target_language = np.indices((5, items, items, 2, 2, 2)).reshape(6, -1)
    a, r = a - 0.5, (prime_language == target_language) - 0.5
    terms = np.column_stack([np.ones(len(a)), a, r, a * r])
    effects = np.array([0.5, 0.2, 0, 0.1]) + sum(
        random.normal(0, [0.3, 0.05, 0.03, 0.03], (items, 4))[group] for group in (network, prime, target)
    )
    y = (terms * effects).sum(axis=1) + random.normal(0, 0.3, len(a))
    rows = pd.DataFrame({"network": network, "prime_item": prime, "target_item": target, "a": a, "r": r, "y": y})
    return rows[prime != target]


CROSSED = "y ~ x + (1 + x | subject) + (1 | item)"
JOBS = {
    "eeg": (lambda: published("data_EEG.csv"), EEG),
    "eeg-correlated": (lambda: published("data_EEG.csv"), EEG.replace("||", "|")),
    "eeg-by-subject": (lambda: published("data_EEG.csv"), f"{FIXED} + ({SLOPES} | subj_nr)"),
    "eye-tracking": (lambda: published("data_ET.csv"), f"{READING} + (1 | item)"),
    "item-slopes": (lambda: published("data_ET.csv"), f"{READING} + (1 + prevfix | item)"),
    "simulated-small": (lambda: simulated_reading(20, 24, 16), CROSSED),
    "simulated-priming-part": (lambda: simulated_priming(20), PRIMING),
    "simulated-priming": (lambda: simulated_priming(120), PRIMING),
    "simulated-million": (lambda: simulated_reading(2000, 2000, 500), CROSSED),
}
TOO_LONG_FOR_LME4 = ["simulated-priming"]


def ours(table, text):
    rows = pd.read_csv(table)

    def fit():
        formula = parse_formula(text)
        return MixedModel(build_design(formula, Variables(rows, [formula])))

    seconds, model = timed(fit, 5 if len(rows) < 100_000 else 1)
    assert model.optimization.converged
    return seconds, model.point.value, peak_gib()


def lme4(table, formula):
    command = ["Rscript", Path(__file__).with_name("lme4.R"), table, formula]
    return tuple(map(float, subprocess.check_output(command).split()))


def statsmodels(table):
    from statsmodels.formula.api import mixedlm

    rows = pd.read_csv(table)
    with warnings.catch_warnings(action="ignore"):
        seconds, fit = timed(lambda: mixedlm(FIXED, rows, groups="subj_nr", re_formula=SLOPES).fit(reml=False))
    return seconds, -2 * fit.llf


def report(job, rows, peer, theirs, seconds, deviance, memory):
    assert deviance < theirs[1] + 0.01
    ratio, gap = f"{theirs[0] / seconds:,.0f}", f"{deviance - theirs[1]:+.4f}"
    row(job, f"{rows:,}", f"{seconds:.3g}", memory, peer, f"{theirs[0]:.3g}", ratio, gap)


def single(job, folder):
    make, formula = JOBS[job]
    rows, table = make(), folder / "rows.csv"
    rows[parse_formula(formula).columns].to_csv(table, index=False)
    seconds, deviance, memory = alone(ours, table, formula)
    if job in TOO_LONG_FOR_LME4:
        row(job, f"{len(rows):,}", f"{seconds:.3g}", f"{memory:.2f}", "", "", "", "")
        return
    report(job, len(rows), "lme4", lme4(table, formula), seconds, deviance, f"{memory:.2f}")
    if job == "eeg-by-subject":
        report(job, len(rows), "statsmodels", alone(statsmodels, table), seconds, deviance, f"{memory:.2f}")


def study(folder):
    """Study 1's 108 fits through gRPC: nine published sets of surprisal, each with 12 draws of simulated noise.

    lme4 fits the first draw of each, and the table gives the mean time of a fit.
    """
    rows = published("data_EEG.csv").assign(sentence_id=lambda r: r["sent_nr"], word_id=lambda r: r["item"] % 100)
    words, random = rows.drop_duplicates("item"), np.random.RandomState(0)
    sets = [words[name] + random.normal(0, 0.1, len(words)) for _ in range(12) for name in words.filter(like="srp_")]
    place = ["sentence_id", "word_id", "word"]
    with connect({"GARDENPATH_STORE": str(folder / "store")}) as services:
        readings = services.upload(to_parquet(rows[place + parse_formula(EEG).columns].drop(columns="surp")))
        regression = Regression(formula=EEG, standardize=True)
        tables = [services.upload(to_parquet(words[place].assign(surprisal=values))) for values in sets]
        requests = [SurprisalRequest(readings=readings, surprisal=table, regression=regression) for table in tables]
        stats = services.stats
        seconds, fits = timed(lambda: list(map(stats.FitSurprisal, requests)))
    theirs = []
    for values in sets[:9]:
        surp = rows["item"].map(values.set_axis(words["item"]))
        rows.assign(surp=(surp - surp.mean()) / surp.std()).to_csv(folder / "rows.csv")
        theirs.append(lme4(folder / "rows.csv", EEG))
    gaps = [fit.comparison.model.deviance - deviance for fit, (_, deviance) in zip(fits, theirs, strict=False)]
    report("study, a fit", len(rows), "lme4", (np.mean(theirs, axis=0)[0], 0), seconds / len(fits), max(gaps), "")


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    heading("Job", "Rows", "Ours (s)", "GiB", "Peer", "Its time (s)", "Ratio", "Our deviance less its")
    for name in sys.argv[1:] or [*JOBS, "study"]:
        with tempfile.TemporaryDirectory() as temporary:
            study(Path(temporary)) if name == "study" else single(name, Path(temporary))
