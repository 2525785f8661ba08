"""One measure's analysis: the calls to the stats service, and their answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from gardenpath.parquet import to_parquet
from gardenpath.rpc.client import Services, about, if_found
from gardenpath.study.calls import for_each
from gardenpath.study.exclusions import exclude
from gardenpath.study.models import Model
from gardenpath.study.readings import Readings
from gardenpath.v1 import stats_pb2 as pb
from gardenpath.v1.study_pb2 import Measure


@dataclass(frozen=True)
class MeasureResult:
    readings: Readings
    rows: pd.DataFrame
    excluded: list[tuple[str, int]]
    fits: pd.DataFrame
    curves: pb.Curves
    held_out: pd.DataFrame
    """Each family's final models against the baseline, and against each other family's."""
    shapes: dict[str, pb.Shape]

    @property
    def measure(self) -> Measure:
        return self.readings.measure


class Analysis:
    def __init__(self, services: Services, readings: Readings, existing: Mapping[str, pd.DataFrame]) -> None:
        """Settles the rows and fits the baseline, so that any fault shows before training starts.

        Only existing models can lack a word: a trained one has every stimulus word in its vocabulary.
        """
        self._services, self._readings, self._measure = services, readings, readings.measure
        self.rows, self._excluded = exclude(readings, existing)
        self._digest = services.upload(to_parquet(self.rows))
        with about(readings.table.source):
            services.stats.FitBaseline(self._request(""))

    def is_stored(self, surprisal: str) -> bool:
        request = self._request(surprisal, stored_only=True)
        return if_found(partial(self._services.stats.FitSurprisal, request)) is not None

    def fit(self, surprisal: str) -> pb.SurprisalFit:
        return self._services.stats.FitSurprisal(self._request(surprisal))

    def run(self, models: list[Model], surprisal: Mapping[str, str]) -> MeasureResult:
        """`surprisal` has the digest of each model's table."""

        def fit(model: Model) -> dict[str, object]:
            with about(model.name):
                return self._row(model, self.fit(surprisal[model.name]))

        fits = pd.DataFrame(for_each(f"Fitting {self._measure.name}", fit, models))
        fits = fits.astype({"network": "str", "seed": "Int64", "sentences": "Int64", "perplexity": float})
        points = [
            pb.CurvesRequest.Point(network=row["network"], seed=row["seed"], quality=row["quality"], fit=row["fit"])
            for row in fits[fits["network"].notna() & fits["converged"]].to_dict("records")
        ]
        curves = self._services.stats.FitCurves(pb.CurvesRequest(points=points))
        final = {model.name: model.family for model in models if model.final}
        held_out, shapes = self._held_out(final, surprisal), self._shapes(final, surprisal)
        return MeasureResult(self._readings, self.rows, self._excluded, fits, curves, held_out, shapes)

    def _request(self, surprisal: str, *, stored_only: bool = False) -> pb.SurprisalRequest:
        measure = self._measure
        regression = pb.Regression(
            formula=self._readings.formula.text, standardize=measure.standardize, engine=measure.engine
        )
        return pb.SurprisalRequest(
            readings=self._digest, surprisal=surprisal, regression=regression, stored_only=stored_only
        )

    def _row(self, model: Model, fit: pb.SurprisalFit) -> dict[str, object]:
        comparison = fit.comparison
        sign = np.sign(fit.effect.estimate) * (1 if self._measure.direction == Measure.POSITIVE else -1)
        return {
            "measure": self._measure.name,
            **model.columns(),
            "perplexity": model.checkpoint.perplexity if model.checkpoint else None,
            "quality": fit.quality,
            "fit": sign * comparison.chi2 / 2,
            "log_likelihood_ratio": comparison.chi2 / 2,
            "signed_chi2": sign * comparison.chi2,
            "chi2": comparison.chi2,
            "df": comparison.df,
            "p": comparison.p,
            "estimate": fit.effect.estimate,
            "se": fit.effect.se,
            "z": fit.effect.z,
            "per_nat": fit.effect_per_nat.estimate,
            "per_nat_low": fit.effect_per_nat.low,
            "per_nat_high": fit.effect_per_nat.high,
            "n": comparison.model.n,
            "deviance": comparison.model.deviance,
            "baseline_deviance": comparison.baseline.deviance,
            "converged": comparison.model.optimization.converged and comparison.baseline.optimization.converged,
            "singular": comparison.model.singular,
        }

    def _held_out(self, families: dict[str, str], surprisal: Mapping[str, str]) -> pd.DataFrame:
        stats, folds = self._services.stats, self._measure.folds
        requests = [pb.CrossValidateRequest(fit=self._request(surprisal[name]), folds=folds) for name in families]
        gains: dict[str, list[pb.HeldOutGain]] = {}
        answers = for_each(f"Cross-validating {self._measure.name}", stats.CrossValidate, requests if folds else [])
        for family, gain in zip(families.values(), answers, strict=False):
            gains.setdefault(family, []).append(gain)
        rows = []
        for first, second in [*((family, "") for family in gains), *combinations(gains, 2)]:
            request = pb.CompareGainsRequest(first=gains[first], second=gains.get(second))
            test = stats.CompareGains(request)
            converged = all(gain.converged for gain in (*request.first, *request.second))
            rows.append((self._measure.name, first, second or "baseline", test.per_word, test.p, converged))
        return pd.DataFrame(rows, columns=["measure", "model", "against", "gain_per_word", "p", "converged"])

    def _shapes(self, families: dict[str, str], surprisal: Mapping[str, str]) -> dict[str, pb.Shape]:
        """One for each family, from its first seed."""
        first = {family: name for name, family in reversed(families.items())}
        names = [name for name in families if name in first.values() and self._measure.shape]
        requests = [self._request(surprisal[name]) for name in names]
        shapes = for_each(f"Fitting the shape for {self._measure.name}", self._services.stats.FitShape, requests)
        return dict(zip(names, shapes, strict=True))
