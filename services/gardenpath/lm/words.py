"""From a model's tokens to the words that a reader saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from gardenpath.lm.model import Model, Words
from gardenpath.lm.predictions import Predictions
from gardenpath.lm.sentences import Integers, offsets_of, ranges
from gardenpath.lm.spans import Spans
from gardenpath.v1.scorer_pb2 import Scoring

_SPACE, _END, _PUNCTUATION = range(3)


@dataclass(frozen=True)
class Passages:
    words: Words
    sizes: Integers
    """How many words each passage has."""
    scored: Integers
    """How many of its last words are scored. The others are only read."""

    @classmethod
    def of(cls, model: Model, texts: Sequence[Sequence[str]], scored: Sequence[int], scoring: Scoring) -> "Passages":
        """Each text is a list of words."""
        if scoring.leading_space:
            texts = [[f" {text[0]}", *text[1:]] if text else text for text in texts]
        return cls(model.encode(texts), np.fromiter(map(len, texts), int), np.array(scored, int))

    @classmethod
    def joined(cls, parts: Sequence["Passages"]) -> "Passages":
        arrays = ((one.words.tokens, one.words.lengths, one.words.punctuation, one.sizes, one.scored) for one in parts)
        tokens, lengths, punctuation, sizes, scored = map(np.concatenate, zip(*arrays, strict=True))
        return cls(Words(tokens, lengths, punctuation), sizes, scored)

    def unknown(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, str]]:
        """Each unknown word of the texts, after the number of its text."""
        unknown = self.words.lengths == 0
        numbers = np.repeat(np.arange(len(texts)), self.sizes)[unknown].tolist()
        return zip(numbers, compress(chain.from_iterable(texts), unknown.tolist()), strict=False)


class WordScores:
    """Laid out once, for any model with the same tokens."""

    def __init__(self, model: Model, passages: Passages, scoring: Scoring) -> None:
        self._scoring, self._size = scoring, passages.scored.sum()
        self._corrects = model.boundaries is not None and scoring.space_correction
        words, places, bounds = passages.words, passages.words.offsets, offsets_of(passages.sizes)
        unknown = np.append(np.flatnonzero(words.lengths == 0), bounds[-1])
        # In each passage: the first word that is scored, and how many are known from there on.
        firsts = bounds[1:] - passages.scored
        counts = (np.minimum(bounds[1:], unknown[np.searchsorted(unknown, bounds[:-1])]) - firsts).clip(0)
        looks_on = (counts > 0) & (self._corrects or scoring.entropy)
        begins = places[bounds[:-1]]
        spans = Spans.of(begins, places[firsts] - begins, places[firsts + counts] - begins + looks_on)
        self._predictions = Predictions(model, words.tokens, spans, scoring.least_context)

        self._known, chosen = ranges(offsets_of(passages.scored)[:-1], counts), ranges(firsts, counts)
        # Among the predictions: that of each word's first token, and that of what follows the word.
        self._starts = places[chosen] + np.repeat(spans.destinations - places[firsts], counts)
        self._ends = self._starts + words.lengths[chosen] - (0 if scoring.punctuation else words.punctuation[chosen])
        self._first_tokens = words.tokens[places[chosen]]

    def run(self, model: Model) -> dict[str, np.ndarray]:
        """Arrays with a row for each scored word, in nats. NaN from an unknown word to the end of its passage."""
        scoring, starts, ends = self._scoring, self._starts, self._ends
        names = ["surprisal", *["token_entropy", "token_entropy_reduction", "token_rank"] * scoring.entropy]
        columns = {name: np.full(self._size, np.nan) for name in names}
        if scoring.top:
            columns["likeliest_tokens"] = np.full((self._size, min(scoring.top, model.types)), -1)
        if not len(starts):
            return columns
        found = self._predictions.run(model, masses=self._corrects, entropy=scoring.entropy, top=scoring.top)
        sums = np.add.reduceat(np.append(found["surprisal"], 0), np.column_stack([starts, ends]).ravel())[::2]
        columns["surprisal"][self._known] = sums + (self._correction(model, found["masses"]) if self._corrects else 0)
        if scoring.entropy:
            columns["token_entropy"][self._known] = found["entropy"][starts]
            columns["token_entropy_reduction"][self._known] = found["entropy"][starts] - found["entropy"][ends]
            columns["token_rank"][self._known] = found["rank"][starts]
        if scoring.top:
            columns["likeliest_tokens"][self._known] = found["top"][starts]
        return columns

    def _correction(self, model: Model, masses: np.ndarray) -> np.ndarray:
        """Pimentel & Meister (2024): a word has ended only once the next begins, so the space counts for the first."""
        assert model.boundaries is not None
        before, after = masses[self._starts], masses[self._ends]
        spaced = model.boundaries[self._first_tokens, _SPACE].cpu().numpy() > 0
        begins = np.where(spaced, before[:, _SPACE] + before[:, _END], 1 - before[:, _SPACE])
        ends = after[:, _SPACE] + after[:, _END] + (0 if self._scoring.punctuation else after[:, _PUNCTUATION])
        return np.asarray(np.log(begins / ends))
