"""Surprisal as a predictor of human data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gardenpath.errors import InputError
from gardenpath.inputs.expressions import Name
from gardenpath.inputs.formula import Formula, surprisal_lag
from gardenpath.stats.mixed import MixedModel
from gardenpath.v1.stats_pb2 import Comparison, SurprisalFit

PLACE = ("sentence_id", "word_id")


def with_surprisal(readings: pd.DataFrame, surprisal: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Adds `surp`, and those of its spillover columns that are asked for, which never cross sentences."""
    places = pd.Index(_places(surprisal))
    if not places.is_unique:
        raise InputError("the surprisal table has some word twice")
    own = places.get_indexer(pd.Index(_places(readings)))
    differs = (own < 0) | (surprisal["word"].array.take(own) != readings["word"].array)
    _refuse(readings, differs, "is not the word that the surprisal table has in that place")
    values = np.append(surprisal["surprisal"].to_numpy(float), np.nan)
    added = {}
    for column in dict.fromkeys(["surp", *columns]):
        if (lag := surprisal_lag(column)) is not None:
            added[column] = values[places.get_indexer(pd.Index(_places(readings) - lag))]
            # Dropping such rows here would give each model rows of its own.
            _refuse(readings, np.isnan(added[column]), f"has no {column}")
    return readings.assign(**added)


def summarize(model: MixedModel, comparison: Comparison, rows: pd.DataFrame, standardized: bool) -> SurprisalFit:
    terms = [name for name in model.names if surprisal_lag(name) is not None]
    if "surp" not in terms:
        raise InputError("surprisal is a combination of the predictors before it")
    per_nat = {name: 1 / rows[name].std() if standardized else 1.0 for name in terms}
    return SurprisalFit(
        comparison=comparison,
        quality=-rows["surp"].mean(),
        effect=model.test(" + ".join(terms), dict.fromkeys(terms, 1.0)),
        effect_per_nat=model.test(" + ".join(terms), per_nat),
    )


def check_has_surprisal(formula: Formula) -> None:
    if (Name("surp"),) not in formula.fixed:
        raise InputError("the formula needs `surp` as a fixed effect of its own")


def _places(table: pd.DataFrame) -> np.ndarray:
    return np.asarray((table["sentence_id"].to_numpy(np.int64) << 32) + table["word_id"].to_numpy(np.int64))


def _refuse(readings: pd.DataFrame, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        row = readings.iloc[int(wrong.argmax())]
        raise InputError(f"word {row['word_id']} of sentence {row['sentence_id']}, {row['word']!r}, {cause}")
