"""Sentences of token ids, and the padded batches that networks read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gardenpath.lm.tokens import END, START

Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Batch:
    inputs: Integers
    """A row for each sentence: the start token, the sentence, then padding."""
    places: Integers
    """Where the flattened inputs predict a token, sentence by sentence."""
    targets: Integers
    """The token that follows each of those places."""


@dataclass(frozen=True)
class Sentences:
    """Sentence `i` is `tokens[offsets[i]:offsets[i + 1]]`, without boundary tokens."""

    tokens: Integers
    offsets: Integers

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> "Sentences":
        tokens = np.fromiter(chain.from_iterable(sentences), np.int64)
        return cls(tokens, np.cumsum([0, *map(len, sentences)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def lengths(self, chosen: Integers) -> Integers:
        return np.asarray(self.offsets[chosen + 1] - self.offsets[chosen])

    def token_places(self, chosen: Integers) -> Integers:
        """The indices into `tokens` of the chosen sentences, one after another."""
        lengths = self.lengths(chosen)
        shifts = self.offsets[chosen] - (np.cumsum(lengths) - lengths)
        return np.asarray(np.repeat(shifts, lengths) + np.arange(lengths.sum()))

    def batch(self, chosen: Integers, *, with_end: bool) -> Batch:
        lengths = self.lengths(chosen)
        steps = np.arange(lengths.max() + with_end)
        targets = np.full((len(chosen), len(steps)), END)
        targets[steps < lengths[:, None]] = self.tokens[self.token_places(chosen)]
        inputs = np.concatenate([np.full((len(chosen), 1), START), targets[:, :-1]], axis=1)
        places = np.flatnonzero(steps < lengths[:, None] + with_end)
        return Batch(inputs, places, targets.ravel()[places])

    def by_length(self, chosen: Integers, budget: int) -> Iterator[Integers]:
        """Groups of sentences of like length, each of about `budget` tokens with its padding."""
        longest_first = chosen[np.argsort(-self.lengths(chosen), kind="stable")]
        start = 0
        while start < len(longest_first):
            size = max(1, budget // (1 + int(self.lengths(longest_first[start : start + 1])[0])))
            yield longest_first[start : start + size]
            start += size
