"""Conditions compared by surprisal alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gardenpath.inputs.datasets import locate_one
from gardenpath.inputs.table_file import read_table
from gardenpath.rpc.client import Services
from gardenpath.study.items import COLUMNS, Items
from gardenpath.study.means import means
from gardenpath.study.models import Model
from gardenpath.study.priming import call_all, sides
from gardenpath.v1.priming_pb2 import PrimeRequest
from gardenpath.v1.scorer_pb2 import Scoring
from gardenpath.v1.study_pb2 import Contrast


@dataclass(frozen=True)
class ContrastResult:
    contrast: Contrast
    effects: pd.DataFrame
    means: pd.DataFrame
    """For each family: over all languages, with the language "", and then for each if there are several."""


class Contrasted:
    def __init__(self, services: Services, contrast: Contrast, folder: Path, scoring: Scoring) -> None:
        self._services, self.contrast, self._scoring = services, contrast, scoring
        table = read_table(locate_one(contrast.items, folder), COLUMNS)
        self.items = Items.of(table, [contrast.ambiguous, contrast.unambiguous])

    def request(self, model: Model) -> PrimeRequest:
        return PrimeRequest(model=model.reference, targets=self.items.fragments(), scoring=self._scoring)

    def unprimed(self, models: Sequence[Model]) -> list[np.ndarray]:
        jobs = [[self.request(model)] for model in models]
        return [values[0] for values in call_all(self._services, "Scoring the items", self.items.source, jobs)]

    def run(self, models: Sequence[Model]) -> ContrastResult:
        first, second = sides(self.items.rows, self.contrast)
        targets = self.items.rows.iloc[first][["item", "language"]].rename(columns={"item": "target_item"})
        effects = pd.concat(
            targets.assign(family=model.family, network=model.name, ambiguous=values[first], unambiguous=values[second])
            for model, values in zip(models, self.unprimed(models), strict=True)
        )
        effects["effect"] = effects["ambiguous"] - effects["unambiguous"]
        cells = pd.concat([effects.assign(language=""), effects]) if targets["language"].nunique() > 1 else effects
        return ContrastResult(self.contrast, effects, means(self._services, cells, "effect", ["family", "language"]))
