"""The scorer's answers as tables."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gardenpath import settings
from gardenpath.errors import InputError, nearest, some
from gardenpath.lm.sentences import ranges
from gardenpath.rpc.client import connect
from gardenpath.study.models import model_reference
from gardenpath.study.progress import say
from gardenpath.v1.scorer_pb2 import ScoreRequest, ScoreResponse, Scoring

NATS_IN = {"nats": 1.0, "bits": math.log(2)}
CHARACTERS_IN_A_CALL = 60_000
MOST_UNKNOWN_WORDS = 1000
_SUMMED = ["surprisal", "token_entropy_reduction"]


def word_tables(texts: Iterable[tuple[str, str]], model: str, scoring: Scoring, unit: str) -> Iterator[pd.DataFrame]:
    """Scores pairs of a context and a sentence, a part at a time. The pinned model is in each table's `attrs`."""
    if unit not in NATS_IN:
        raise InputError(f"there is no unit {unit!r}; {nearest(unit, NATS_IN)}")
    settings.check(scoring)
    unknown: dict[str, None] = {}
    done = 0
    with connect() as services:
        reference = model_reference(services, model, Path())
        for part in _parts(texts):
            contexts, sentences = ([text[side] for text in part] for side in (0, 1))
            request = ScoreRequest(model=reference, sentences=sentences, contexts=contexts, scoring=scoring)
            response = services.scorer.Score(request)
            yield _table(response, scoring, NATS_IN[unit], done)
            done += len(part)
            unknown |= dict.fromkeys(response.unknown_words[: MOST_UNKNOWN_WORDS - len(unknown)])
    if unknown:
        say(
            f"{model} does not know {some(list(unknown), 30)}. Surprisal is missing from each such word to the end "
            "of its sentence. Training with these sentences as stimuli adds their words to the vocabulary."
        )


def by_region(words: pd.DataFrame, regions: Sequence[str]) -> pd.DataFrame:
    """A row for each region, given all of them in order. Surprisal is summed; the rest is the first word's."""
    sizes = np.array([len(region.split()) for region in regions], int)
    owners = np.repeat(np.arange(len(regions)), sizes)
    values = words.drop(columns=["sentence_id", "word_id", "word"])
    table = values.set_axis(owners)[np.diff(owners, prepend=-1) > 0].reindex(range(len(regions)))
    for name in values.columns.intersection(_SUMMED):
        table[name] = np.bincount(owners, values[name], len(regions))
    return table


def _table(response: ScoreResponse, scoring: Scoring, nats: float, earlier: int) -> pd.DataFrame:
    def column(name: str) -> Iterator[Any]:
        return chain.from_iterable(getattr(sentence, name) for sentence in response.sentences)

    lengths = np.array([len(sentence.words) for sentence in response.sentences], int)
    table = pd.DataFrame(
        {
            "sentence_id": np.repeat(earlier + 1 + np.arange(len(lengths)), lengths),
            "word_id": ranges(np.ones_like(lengths), lengths),
            "word": pd.array(list(column("words")), "str"),
        }
    )
    for name in ("surprisal", "token_entropy", "token_entropy_reduction")[: 3 if scoring.entropy else 1]:
        table[name] = np.fromiter(column(name), float) / nats
    if scoring.entropy:
        table["token_rank"] = pd.Series(np.fromiter(column("token_rank"), float)).astype("Int64")
    if scoring.top:
        table["likeliest_tokens"] = pd.Series([list(one.tokens) for one in column("likeliest_tokens")], dtype=object)
    table.attrs["model"] = response.model
    return table


def _parts(texts: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    part: list[tuple[str, str]] = []
    size = 0
    for text in texts:
        if size > CHARACTERS_IN_A_CALL:
            yield part
            part, size = [], 0
        part.append(text)
        size += sum(map(len, text)) + 2
    yield part
