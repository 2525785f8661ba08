"""Means whose intervals respect networks and items."""

from collections.abc import Sequence

import pandas as pd

from gardenpath.parquet import to_parquet
from gardenpath.rpc.client import Services
from gardenpath.study.calls import for_each
from gardenpath.v1.stats_pb2 import FitRequest, MeanRequest, ModelFit, Regression

GROUPS = ("network", "prime_item", "target_item")


def crossed_fit(services: Services, rows: pd.DataFrame, outcome: str, terms: str, groups: Sequence[str]) -> ModelFit:
    """The terms as fixed effects, and as random effects of each group, by REML."""
    formula = " + ".join([f"{outcome} ~ {terms}", *(f"({terms} | {group})" for group in groups)])
    columns = [outcome, *groups, *(name for name in terms.split() if name in rows)]
    table = services.upload(to_parquet(rows[columns].reset_index(drop=True)))
    return services.stats.Fit(FitRequest(table=table, regression=Regression(formula=formula, reml=True)))


def usable_groups(rows: pd.DataFrame) -> list[str]:
    return [group for group in GROUPS if group in rows and 1 < rows[group].nunique() < len(rows)]


def means(services: Services, rows: pd.DataFrame, value: str, by: Sequence[str]) -> pd.DataFrame:
    """For each cell, the intercept of a mixed model, with Satterthwaite's degrees of freedom."""

    def of_cell(cell: tuple[tuple[object, ...], pd.DataFrame]) -> dict[str, object]:
        key, own = cell
        described = dict(zip(by, key, strict=True)) | {"n": len(own)}
        if own[value].nunique() == 1:
            return described | {"mean": own[value].iloc[0], "converged": True}
        if not (groups := usable_groups(own)):
            test = services.stats.Mean(MeanRequest(values=own[value].tolist()))
            converged = True
        else:
            fit = crossed_fit(services, own, value, "1", groups)
            test, converged = fit.coefficients[0], fit.optimization.converged
        interval = {"low": test.low, "high": test.high, "df": test.df, "p": test.p, "converged": converged}
        return described | {"mean": test.estimate} | interval

    cells = list(rows.groupby(list(by), observed=True))
    table = pd.DataFrame(for_each("Estimating means", of_cell, cells))
    return table.reindex(columns=[*by, "n", "mean", "low", "high", "df", "p", "converged"])
