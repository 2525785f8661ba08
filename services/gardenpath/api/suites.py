"""`suite`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gardenpath.api.arguments import File
from gardenpath.api.words import by_region, word_tables
from gardenpath.inputs.predictions import Region
from gardenpath.inputs.suite import Suite, read_suite
from gardenpath.v1.scorer_pb2 import Scoring

_Z = 1.959964


def suite(suites: File | Sequence[File], model: str, *, space_correction: bool = True) -> pd.DataFrame:
    """Runs SyntaxGym suites. An item is right if all its suite's predictions hold; the interval is Wilson's."""
    read = [read_suite(Path(str(file))) for file in (suites if isinstance(suites, list | tuple) else [suites])]
    texts = [list(regions.values()) for one in read for item in one.items for regions in item.values()]
    # Bits, since those are the unit of a number in a prediction.
    parts = word_tables(
        (("", " ".join(text)) for text in texts), model, Scoring(space_correction=space_correction), "bits"
    )
    values = by_region(pd.concat(parts, ignore_index=True), [region for text in texts for region in text])
    surprisal = iter(values["surprisal"])
    table = pd.DataFrame([_result(one, surprisal) for one in read])
    table.attrs = values.attrs
    return table


def _result(suite: Suite, surprisal: Iterator[float]) -> dict[str, object]:
    """An item with a word that the model does not know counts neither way."""
    outcomes = []
    for item in suite.items:
        values = {name: dict(zip(own, islice(surprisal, len(own)), strict=True)) for name, own in item.items()}
        of = partial(_surprisal, values)
        if not any(np.isnan(of(region)) for prediction in suite.predictions for region in prediction.regions):
            outcomes.append([prediction.holds(of) for prediction in suite.predictions])
    count = len(outcomes)
    accuracy = np.all(outcomes, axis=1).mean() if count else np.nan
    centre, margin = count * accuracy + _Z**2 / 2, _Z * np.sqrt(count * accuracy * (1 - accuracy) + _Z**2 / 4)
    return {
        "suite": suite.name,
        "accuracy": accuracy,
        "low": max((centre - margin) / (count + _Z**2), 0),
        "high": min((centre + margin) / (count + _Z**2), 1),
        "items": count,
        "skipped": len(suite.items) - count,
        "by_prediction": np.mean(outcomes, axis=0).round(6).tolist() if count else [],
    }


def _surprisal(values: dict[str, dict[int, float]], region: Region) -> float:
    own = values[region.condition]
    return sum(own.values()) if region.number is None else own[region.number]
