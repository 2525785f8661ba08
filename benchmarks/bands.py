"""How often the difference band makes a claim, in simulated studies: `python -m benchmarks.bands [STUDIES]`.

Each study has the qualities, the curve and the variances between and within seeds of the published fits.
"""

import sys

import numpy as np
import pandas as pd
import pygam
from scipy.interpolate import PchipInterpolator

from benchmarks.timing import DATA, heading, row
from gardenpath.stats.curves import fit_curves
from gardenpath.v1.stats_pb2 import CurvesRequest


def published_fits(folder, measure):
    fits = pd.read_csv(folder / f"frank2015/lmm_{measure}.csv", sep="\t")
    return fits.assign(quality=-fits["avsurp"], fit=fits["chi2"] * np.sign(fits["b_surp"]))


class Studies:
    """Two networks on one true curve, each at the qualities of a published architecture."""

    def __init__(self, fits, networks):
        means = fits.groupby("epoch")[["quality", "fit"]].mean().sort_values("quality")
        self.truth = PchipInterpolator(means["quality"], means["fit"])
        self.qualities = {name: self._by_run(fits[fits["rnntype"] == name], "quality") for name in networks}
        # What is left once each architecture's mean at each checkpoint is taken out.
        left = fits["fit"] - fits.groupby(["rnntype", "epoch"])["fit"].transform("mean")
        seeds, kinds = fits["rep"].nunique(), fits["rnntype"].nunique()
        residuals = self._by_run(fits.assign(left=left), "left").reshape(kinds, seeds, -1)
        # A seed's architectures share the order of the sentences, and so some of their deviations.
        shared = residuals.mean(axis=0)
        own = (residuals - shared).reshape(kinds * seeds, -1)
        self.own = own.T @ own / ((kinds - 1) * (seeds - 1))
        variances, axes = np.linalg.eigh(shared.T @ shared / (seeds - 1) - self.own / kinds)
        self.shared = axes * variances.clip(0) @ axes.T

    @staticmethod
    def _by_run(fits, column):
        return fits.pivot(index=["rnntype", "rep"], columns="epoch", values=column).to_numpy()

    def draw(self, random, seeds, advantage=0):
        """The second network's fit is truly higher by `advantage` at the best quality, and by none at the worst."""
        zero = np.zeros(len(self.own))
        shared, points = random.multivariate_normal(zero, self.shared, seeds), []
        for index, (name, qualities) in enumerate(self.qualities.items()):
            quality = random.multivariate_normal(qualities.mean(axis=0), np.cov(qualities.T), seeds)
            gain = index * advantage * (quality - self.truth.x[0]) / np.ptp(self.truth.x)
            fit = self.truth(quality) + gain + shared + random.multivariate_normal(zero, self.own, seeds)
            points += [
                CurvesRequest.Point(network=name, seed=seed, quality=quality[seed, stop], fit=fit[seed, stop])
                for seed, stop in np.ndindex(fit.shape)
            ]
        return points


def claims(points):
    return {span.better for span in fit_curves(points).differences[0].ranges}


def pointwise_claim(points):
    """The thesis's way: one GAM for each network's pooled checkpoints, and pointwise bands on their difference."""
    table = pd.DataFrame([(p.network, p.quality, p.fit) for p in points], columns=["network", "x", "y"])
    sides = [side for _, side in table.groupby("network")]
    grid = np.linspace(max(side["x"].min() for side in sides), min(side["x"].max() for side in sides), 100)
    gams = [pygam.LinearGAM().gridsearch(side[["x"]].to_numpy(), side["y"], progress=False) for side in sides]
    margins = [np.diff(gam.confidence_intervals(grid))[:, 0] / 2 for gam in gams]
    return (np.abs(gams[0].predict(grid) - gams[1].predict(grid)) > np.hypot(*margins)).any()


def main(count):
    heading("Fits", "Networks", "Seeds", "False claims", "Pointwise bands", "Power at 10", "Power at 20")
    for measure, networks, seeds in (
        ("EEG", ("GRU", "LSTM"), 6),
        ("EEG", ("SRN", "LSTM"), 5),
        ("EEG", ("SRN", "GRU"), 20),
        ("ET", ("SRN", "GRU"), 6),
        ("SPR", ("GRU", "LSTM"), 6),
    ):
        studies, random = Studies(published_fits(DATA, measure), networks), np.random.RandomState(1)
        null = [studies.draw(random, seeds) for _ in range(count)]
        rates = [np.mean([bool(claims(points)) for points in null]), np.mean(list(map(pointwise_claim, null[::4])))]
        for advantage in (10, 20):
            found = [networks[1] in claims(studies.draw(random, seeds, advantage)) for _ in range(count // 4)]
            rates.append(np.mean(found))
        row(measure, " and ".join(networks), seeds, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
