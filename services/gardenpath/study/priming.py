"""The client's side of priming: blocks of primes, and the tables that their answers make."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gardenpath import settings
from gardenpath.rpc.client import Services, about
from gardenpath.study.calls import for_each
from gardenpath.study.items import KEYS, Items
from gardenpath.v1.priming_pb2 import Fragment, Primed, PrimeRequest
from gardenpath.v1.study_pb2 import Contrast

BLOCK = 60


def blocks(request: PrimeRequest, primes: Sequence[Fragment]) -> list[PrimeRequest]:
    size = len(primes) if request.cumulative else BLOCK
    return [settings.changed(request, primes=primes[start : start + size]) for start in range(0, len(primes), size)]


def call_all(services: Services, description: str, source: str, jobs: Sequence[list[PrimeRequest]]) -> list[np.ndarray]:
    """For each job's blocks, a row of unprimed values and a row for each prime."""

    def call(request: PrimeRequest) -> Primed:
        with about(source):
            return services.priming.Prime(request)

    answers = iter(for_each(description, call, [request for job in jobs for request in job]))
    by_job = [[next(answers) for _ in job] for job in jobs]
    return [
        np.concatenate([own[0].unprimed, *(answer.surprisal for answer in own)]).reshape(-1, len(own[0].unprimed))
        for own in by_job
    ]


def pairs(
    primes: pd.DataFrame, targets: pd.DataFrame, keys: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Each prime with each target of another item, and the numbers of their rows."""
    prime, target = (primes["item"].to_numpy()[:, None] != targets["item"].to_numpy()).nonzero()
    columns = {f"prime_{key}": pd.Categorical(primes[key])[prime] for key in KEYS}
    columns |= {f"target_{key}": pd.Categorical(targets[key])[target] for key in keys}
    return pd.DataFrame(columns), prime, target


def surprisal_table(items: Items, values: np.ndarray) -> pd.DataFrame:
    table, prime, target = pairs(items.rows, items.rows, KEYS)
    return table.assign(surprisal=values[1 + prime, target], unprimed=values[0, target])


def sides(rows: pd.DataFrame, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """The places of the ambiguous sentences among the rows, and of their unambiguous partners."""
    places = pd.MultiIndex.from_frame(rows[KEYS])
    ambiguous = np.flatnonzero(rows["condition"] == contrast.ambiguous)
    partners = rows.iloc[ambiguous].assign(condition=contrast.unambiguous)
    return ambiguous, places.get_indexer(pd.MultiIndex.from_frame(partners[KEYS]))


def effects_table(items: Items, contrast: Contrast, values: np.ndarray, overlap: np.ndarray) -> pd.DataFrame:
    """A garden-path effect for each prime, and each target item in each language."""
    ambiguous, unambiguous = sides(items.rows, contrast)
    table, prime, target = pairs(items.rows, items.rows.iloc[ambiguous], ["item", "language"])
    first, second, languages = ambiguous[target], unambiguous[target], items.rows["language"].to_numpy()
    # The two conditions of a prime can differ in their words. Both count as sharing if either does.
    partner = np.empty(len(languages), int)
    partner[ambiguous], partner[unambiguous] = unambiguous, ambiguous
    shares = overlap | overlap[partner]
    return table.assign(
        ambiguity=np.where((items.rows["condition"] == contrast.unambiguous).to_numpy()[prime], 0.5, -0.5),
        relation=np.where(languages[prime] == languages[first], -0.5, 0.5),
        shared_words=shares[prime, first] | shares[prime, second],
        effect=values[1 + prime, first] - values[1 + prime, second],
        ambiguous=values[1 + prime, first],
        unambiguous=values[1 + prime, second],
        unprimed_ambiguous=values[0, first],
        unprimed_unambiguous=values[0, second],
    )
