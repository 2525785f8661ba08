"""The surprisal of targets after each of some primes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gardenpath.errors import InputError, some
from gardenpath.lm.model import Model
from gardenpath.lm.sentences import offsets_of
from gardenpath.lm.words import Passages, WordScores
from gardenpath.priming.adaptation import Adaptation
from gardenpath.v1.priming_pb2 import Fragment, PrimeRequest
from gardenpath.v1.scorer_pb2 import Scoring

MAX_PRIME_TOKENS = 1000


def simulate(model: Model, request: PrimeRequest) -> np.ndarray:
    """A row of unprimed values, then a row for each prime; a column for each target."""
    targets, primes = (_encoded(model, part, request.scoring) for part in (request.targets, request.primes))
    scores = WordScores(model, targets, request.scoring)
    rows = [scores.run(model)["surprisal"]]
    adaptation = Adaptation(model, request.step, cumulative=request.cumulative) if request.primes else None
    places = pairwise(primes.words.offsets[offsets_of(primes.sizes)])
    for prime, (start, stop) in zip(request.primes, places, strict=True):
        assert adaptation
        tokens = primes.words.tokens[start:stop]
        if len(tokens) > (most := min(MAX_PRIME_TOKENS, model.window or MAX_PRIME_TOKENS)):
            raise InputError(f"{prime.label or 'a prime'} has more than {most:,} tokens")
        adaptation.learn(tokens)
        rows.append(scores.run(adaptation.primed)["surprisal"])
        if not np.isfinite(rows[-1]).all():
            raise InputError(f"the model diverged at a rate of {request.step.rate:g}; lower it, or set `clip`")
    return np.array(rows, np.float32)


def _encoded(model: Model, fragments: Sequence[Fragment], scoring: Scoring) -> Passages:
    texts = [fragment.text.split() for fragment in fragments]
    if not all(texts):
        raise InputError("a prime or a target has no words")
    encoded = Passages.of(model, texts, [1] * len(texts), scoring)
    unknown = {
        f"{word!r} in {fragments[number].label or repr(fragments[number].text)}": None
        for number, word in encoded.unknown(texts)
    }
    if unknown:
        raise InputError(
            f"the model does not know {some(list(unknown), 20)}. "
            "Training with the items as stimuli adds their words to the vocabulary"
        )
    return encoded
