"""Fits as text, laid out as lme4 and lmerTest lay them out."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from gardenpath.v1.stats_pb2 import Comparison, ModelFit, VarianceComponent


def spreads(component: VarianceComponent) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The covariances, standard deviations and correlations."""
    covariance = np.array(component.covariance).reshape(len(component.terms), -1)
    deviations = np.sqrt(np.diag(covariance))
    with np.errstate(invalid="ignore", divide="ignore"):
        return covariance, deviations, covariance / np.outer(deviations, deviations)


def fit_text(fit: ModelFit, aic: float, bic: float) -> str:
    criteria = {"AIC": aic, "BIC": bic, "logLik": -fit.deviance / 2}
    criteria["REML criterion" if fit.reml else "deviance"] = fit.deviance
    groups = {component.group: component.levels for component in fit.components}
    fixed = [["", "Estimate", "Std. Error", "df", "t value", "Pr(>|t|)", "2.5 %", "97.5 %"]]
    for c in fit.coefficients:
        numbers = [f"{c.estimate:#.4g}", f"{c.se:#.4g}", f"{c.df:.1f}", f"{c.z:.3f}", _p(c.p)]
        fixed.append([c.name, *numbers, f"{c.low:#.4g}", f"{c.high:#.4g}"])
    lines = [
        f"Linear mixed model fit by {'REML' if fit.reml else 'maximum likelihood'}; t-tests by Satterthwaite's method",
        f"Formula: {fit.formula}",
        "",
        _aligned([list(criteria), [f"{value:.1f}" for value in criteria.values()]], labels=0),
        "",
        "Random effects:",
        _aligned(list(_random_rows(fit)), labels=2),
        f"Number of obs: {fit.n}, groups: {'; '.join(f'{group}, {levels}' for group, levels in groups.items())}",
        "",
        "Fixed effects:",
        _aligned(fixed, labels=1),
        "",
        *_dropped(fit),
        *_remarks(fit),
    ]
    return "\n".join(lines)


def comparison_text(comparison: Comparison) -> str:
    fits = {"baseline": comparison.baseline, "model": comparison.model}
    rows = [["", "npar", "AIC", "logLik", "deviance", "Chisq", "Df", "Pr(>Chisq)"]]
    for name, fit in fits.items():
        criteria = fit.deviance + 2 * fit.parameters, -fit.deviance / 2, fit.deviance
        rows.append([name, str(fit.parameters), *(f"{value:.1f}" for value in criteria)])
    rows[-1] += [f"{comparison.chi2:.3f}", str(comparison.df), _p(comparison.p)]
    lines = [f"{name}: {fit.formula}" for name, fit in fits.items()]
    lines += ["", _aligned(rows, labels=1), "", f"Both were fitted to the same {comparison.model.n} rows."]
    lines += _dropped(comparison.model)
    lines += [f"{name}: {remark}" for name, fit in fits.items() for remark in _remarks(fit)]
    return "\n".join(lines)


def _random_rows(fit: ModelFit) -> Iterator[list[str]]:
    correlated = any(len(component.terms) > 1 for component in fit.components)
    yield ["Groups", "Name", "Variance", "Std.Dev.", "Corr" if correlated else ""]
    for component in fit.components:
        _, deviations, correlation = spreads(component)
        for index, term in enumerate(component.terms):
            numbers = [f"{deviations[index] ** 2:#.4g}", f"{deviations[index]:#.4g}"]
            yield [
                "" if index else component.group,
                term,
                *numbers,
                *(f"{r:.2f}" for r in correlation[index, :index]),
            ]
    yield ["Residual", "", f"{fit.sigma**2:#.4g}", f"{fit.sigma:#.4g}"]


def _dropped(fit: ModelFit) -> list[str]:
    return [f"Dropped {dropped.rows} rows with {dropped.reason}." for dropped in fit.dropped]


def _remarks(fit: ModelFit) -> Iterator[str]:
    record = fit.optimization
    if fit.aliased:
        yield f"Left out, since earlier columns span them: {', '.join(fit.aliased)}."
    if fit.singular:
        yield "Boundary (singular) fit: some variance is zero, or some correlation is perfect."
    if record.converged:
        yield f"Converged in {record.iterations} iterations ({record.optimizer})."
    else:
        yield f"DID NOT CONVERGE ({record.optimizer}): the deviance may be {record.remaining:.2g} or more too high."


def _p(p: float) -> str:
    return "<2e-16" if p < 2e-16 else f"{p:.3g}"


def _aligned(rows: Sequence[Sequence[str]], labels: int) -> str:
    """The first `labels` columns are flush left."""
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    lines = (
        "  ".join(cell.ljust(widths[i]) if i < labels else cell.rjust(widths[i]) for i, cell in enumerate(row))
        for row in rows
    )
    return "\n".join(f" {line}".rstrip() for line in lines)
