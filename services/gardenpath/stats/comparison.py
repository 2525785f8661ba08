"""The likelihood-ratio test."""

import numpy as np
from scipy import special

from gardenpath.errors import InputError
from gardenpath.stats.crossproducts import independent_columns
from gardenpath.stats.design import Design
from gardenpath.stats.variables import Floats
from gardenpath.v1.stats_pb2 import Comparison, ModelFit


def likelihood_ratio(baseline: ModelFit, model: ModelFit) -> Comparison:
    df = model.parameters - baseline.parameters
    if df <= 0:
        raise InputError("the formula adds nothing to the baseline that the baseline does not span already")
    chi2 = max(baseline.deviance - model.deviance, 0)
    return Comparison(chi2=chi2, df=df, p=float(special.chdtrc(df, chi2)), model=model, baseline=baseline)


def check_nested(baseline: Design, model: Design) -> None:
    """The test means nothing unless the baseline is a special case of the model."""
    if not np.array_equal(baseline.outcome, model.outcome):
        raise InputError("the baseline and the formula have different outcomes")
    extra = _outside(baseline.fixed, model.fixed)
    lacking = [baseline.names[index] for index in extra]
    for block in baseline.random:
        hosts = (other for other in model.random if set(other.group.split(":")) == set(block.group.split(":")))
        if all(_outside(block.columns, host.columns) for host in hosts):
            lacking.append(f"({' + '.join(block.names)} | {block.group})")
    if lacking:
        raise InputError(
            f"the baseline is not nested in the formula, which lacks {', '.join(lacking)}. "
            "Swap them, or fit each and compare their AIC"
        )


def _outside(columns: Floats, span: Floats) -> list[int]:
    kept, _ = independent_columns(np.column_stack([span, columns]))
    return [index - span.shape[1] for index in kept if index >= span.shape[1]]
