"""The surprisal of targets after each of some primes."""

from collections.abc import Sequence

import numpy as np

from gardenpath.errors import InputError, some
from gardenpath.lm.model import Model, Word
from gardenpath.lm.words import Passage, WordScores, encode
from gardenpath.priming.adaptation import Adaptation
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest
from gardenpath.v1.scorer_pb2 import Scoring

MAX_PRIME_TOKENS = 1000


def simulate(model: Model, request: PrimeRequest) -> np.ndarray:
    """A row of unprimed values, then a row for each prime; a column for each target."""
    targets, primes = (_encoded(model, part, request.scoring) for part in (request.targets, request.primes))
    scores = WordScores(model, [Passage(words, len(words) - 1) for words in targets], request.scoring)
    rows = [scores.run(model)["surprisal"]]
    adaptation = Adaptation(model, request.step, cumulative=request.cumulative) if primes else None
    for prime, words in zip(request.primes, primes, strict=True):
        assert adaptation
        tokens = [token for word in words for token in word.tokens]
        if len(tokens) > (most := min(MAX_PRIME_TOKENS, model.window or MAX_PRIME_TOKENS)):
            raise InputError(f"{prime.label or 'a prime'} has more than {most:,} tokens")
        adaptation.learn(tokens)
        rows.append(scores.run(adaptation.primed)["surprisal"])
        if not np.isfinite(rows[-1]).all():
            raise InputError(f"the model diverged at a rate of {request.step.rate:g}; lower it, or set `clip`")
    return np.array(rows, np.float32)


def _encoded(model: Model, fragments: Sequence[Fragment], scoring: Scoring) -> list[list[Word]]:
    texts = [fragment.text.split() for fragment in fragments]
    if not all(texts):
        raise InputError("a prime or a target has no words")
    encoded = encode(model, texts, scoring)
    unknown = {
        f"{spelling!r} in {fragment.label or repr(fragment.text)}": None
        for fragment, text, words in zip(fragments, texts, encoded, strict=True)
        for spelling, word in zip(text, words, strict=True)
        if not word.tokens
    }
    if unknown:
        raise InputError(
            f"the model does not know {some(list(unknown), 20)}. "
            "Training with the items as stimuli adds their words to the vocabulary"
        )
    return encoded
