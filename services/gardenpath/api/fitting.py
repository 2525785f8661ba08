"""`fit` and `compare`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gardenpath import settings
from gardenpath.api.arguments import TableLike, as_table
from gardenpath.api.summary import comparison_text, fit_text, spreads
from gardenpath.inputs.formula import Formula, parse_formula
from gardenpath.inputs.table import Table
from gardenpath.parquet import from_parquet, to_parquet
from gardenpath.rpc.client import Services, about, connect
from gardenpath.v1 import stats_pb2 as pb


class Estimates:
    """What a fit found. Print it for a summary in the manner of lme4."""

    def __init__(self, fit: pb.ModelFit) -> None:
        self._fit = fit
        self.n, self.deviance, self.loglik = fit.n, fit.deviance, -fit.deviance / 2
        self.aic = fit.deviance + 2 * fit.parameters
        self.bic = fit.deviance + math.log(fit.n) * fit.parameters
        self.converged, self.singular, self.sigma = fit.optimization.converged, fit.singular, fit.sigma
        self.dropped = {dropped.reason: dropped.rows for dropped in fit.dropped}
        columns = [field.name for field in pb.Coefficient.DESCRIPTOR.fields]
        self.coefficients = pd.DataFrame(map(settings.resolved, fit.coefficients), columns=columns).set_index("name")

    @property
    def variances(self) -> pd.DataFrame:
        """Like lme4's `as.data.frame(VarCorr(fit))`: `sdcor` is a deviation, or with `other` a correlation."""
        rows: list[tuple[object, ...]] = []
        for component in self._fit.components:
            covariance, deviations, correlation = spreads(component)
            group, terms = component.group, component.terms
            rows += [(group, term, None, covariance[i, i], deviations[i]) for i, term in enumerate(terms)]
            pairs = zip(*np.triu_indices(len(terms), 1), strict=True)
            rows += [(group, terms[i], terms[j], covariance[i, j], correlation[i, j]) for i, j in pairs]
        rows.append(("Residual", None, None, self.sigma**2, self.sigma))
        return pd.DataFrame(rows, columns=["group", "term", "other", "vcov", "sdcor"])

    def to_dict(self) -> dict[str, Any]:
        plain = ("n", "deviance", "loglik", "aic", "bic", "converged", "singular", "dropped")
        variances = self.variances.astype(object)
        return {
            "formula": self._fit.formula,
            "reml": self._fit.reml,
            **{name: getattr(self, name) for name in plain},
            "aliased": list(self._fit.aliased),
            "coefficients": self.coefficients.to_dict("index"),
            "variances": variances.where(variances.notna(), None).to_dict("records"),
            "optimization": settings.resolved(self._fit.optimization),
        }

    def __repr__(self) -> str:
        return fit_text(self._fit, self.aic, self.bic)


class Fit(Estimates):
    def __init__(self, fit: pb.ModelFit, request: pb.FitRequest, formula: Formula) -> None:
        super().__init__(fit)
        self._request, self._formula = request, formula

    def modes(self) -> pd.DataFrame:
        """The conditional modes of the random effects, like lme4's `ranef`."""
        with connect() as services:
            return from_parquet(services.download(self._fit.modes))

    def predict(self, data: TableLike) -> pd.Series:
        """A level that the fit never saw gets no random effect. An incomplete row gets NaN."""
        table = as_table(data, self._formula.explanatory_columns)
        with connect() as services, about(table.source):
            digest = _upload(services, table, [self._formula], self._formula.explanatory_columns)
            answer = services.stats.Predict(pb.PredictRequest(fit=self._request, table=digest))
            predictions = from_parquet(services.download(answer.table))["prediction"]
        return predictions.set_axis(data.index) if isinstance(data, pd.DataFrame) else predictions


@dataclass(frozen=True, repr=False)
class Comparison:
    chi2: float
    df: int
    p: float
    baseline: Estimates
    model: Estimates
    _text: str = field(compare=False)

    @property
    def converged(self) -> bool:
        return self.baseline.converged and self.model.converged

    def to_dict(self) -> dict[str, Any]:
        test = {"chi2": self.chi2, "df": self.df, "p": self.p, "n": self.model.n, "converged": self.converged}
        return test | {"baseline": self.baseline.to_dict(), "model": self.model.to_dict()}

    def __repr__(self) -> str:
        return self._text


def fit(
    data: TableLike, formula: str, *, reml: bool = False, sum_coding: bool = False, standardize: bool = False
) -> Fit:
    """Fits a linear mixed model in lme4's notation, by maximum likelihood unless `reml` is set."""
    parsed = parse_formula(formula)
    table = as_table(data, parsed.columns)
    regression = pb.Regression(formula=formula, reml=reml, sum_coding=sum_coding, standardize=standardize)
    with connect() as services, about(table.source):
        request = pb.FitRequest(table=_upload(services, table, [parsed], parsed.columns), regression=regression)
        return Fit(services.stats.Fit(request), request, parsed)


def compare(
    data: TableLike, baseline: str, formula: str, *, sum_coding: bool = False, standardize: bool = False
) -> Comparison:
    """The likelihood-ratio test of a formula against a baseline nested in it, on the rows that both can use."""
    parsed = [parse_formula(baseline), parse_formula(formula)]
    columns = [name for one in parsed for name in one.columns]
    table = as_table(data, columns)
    regression = pb.Regression(formula=formula, sum_coding=sum_coding, standardize=standardize)
    with connect() as services, about(table.source):
        digest = _upload(services, table, parsed, columns)
        test = services.stats.Compare(pb.CompareRequest(table=digest, regression=regression, baseline=baseline))
    return Comparison(
        test.chi2, test.df, test.p, Estimates(test.baseline), Estimates(test.model), comparison_text(test)
    )


def _upload(services: Services, table: Table, formulas: Sequence[Formula], columns: Sequence[str]) -> str:
    """Only the columns that the formulas use leave this machine."""
    measured = {name for formula in formulas for name in formula.columns if name not in formula.labels}
    typed = {name: table.variable(name) if name in measured else table.labels(name) for name in dict.fromkeys(columns)}
    return services.upload(to_parquet(pd.DataFrame(typed)))
