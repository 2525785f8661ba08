"""`score`."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from gardenpath.api.arguments import Sentences, plain_sentences, sentence_table
from gardenpath.errors import InputError, nearest, some
from gardenpath.rpc.client import connect
from gardenpath.study.models import model_reference
from gardenpath.study.progress import say
from gardenpath.v1.scorer_pb2 import ScoreRequest

NATS_IN = {"nats": 1.0, "bits": math.log(2)}
CHARACTERS_IN_A_CALL = 200_000


def score(sentences: Sentences, model: str, *, column: str | None = None, unit: str = "nats") -> pd.DataFrame:
    """Each word's surprisal: a row for each word, with `sentence_id`, `word_id`, `word` and `surprisal`.

    `sentences` is a string, a list of strings, a DataFrame or a Path. A table's other columns come back too.
    """
    return pd.concat(score_in_parts(sentences, model, column=column, unit=unit), ignore_index=True)


def score_in_parts(
    sentences: Sentences, model: str, *, column: str | None = None, unit: str = "nats"
) -> Iterator[pd.DataFrame]:
    """The rows of `score` as they come, for text too long to hold."""
    if unit not in NATS_IN:
        raise InputError(f"there is no unit {unit!r}; {nearest(unit, NATS_IN)}")
    table = sentence_table(sentences, column)
    texts = iter(table.text(column or "sentence")) if table else plain_sentences(sentences)
    unknown: dict[str, None] = {}
    done = 0
    with connect() as services:
        reference = model_reference(services, model, Path())
        for part in _parts(texts):
            response = services.scorer.Score(ScoreRequest(model=reference, sentences=part))
            lengths = np.array([len(sentence.words) for sentence in response.sentences], int)
            rows = np.repeat(np.arange(len(part)), lengths)
            values = chain.from_iterable(sentence.surprisal for sentence in response.sentences)
            scores = pd.DataFrame(
                {
                    "sentence_id": done + rows + 1,
                    "word_id": np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows] + 1,
                    "word": [word for sentence in response.sentences for word in sentence.words],
                    "surprisal": np.fromiter(values, float) / NATS_IN[unit],
                }
            )
            if table:
                scores = scores.join(table.cells.iloc[done + rows].reset_index(drop=True), rsuffix="_input")
            yield scores
            done += len(part)
            unknown |= dict.fromkeys(response.unknown_words)
    if unknown:
        say(
            f"{model} does not know {some(list(unknown), 30)}. Surprisal is missing from each such word to the end "
            "of its sentence. Training with these sentences as stimuli adds their words to the vocabulary."
        )


def _parts(sentences: Iterator[str]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for sentence in sentences:
        if size > CHARACTERS_IN_A_CALL:
            yield part
            part, size = [], 0
        part.append(sentence)
        size += len(sentence) + 1
    yield part
