"""Sentences of token ids, and the padded batches that networks read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gardenpath.lm.tokens import END, START

type Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Batch:
    inputs: Integers
    """A row for each sentence: the start token, the sentence, then padding."""
    lengths: Integers
    """Of each row, without its padding."""
    places: Integers
    """Where the flattened inputs predict a token, sentence by sentence."""
    targets: Integers
    """The token that follows each of those places: the sentence, then the end token."""


@dataclass(frozen=True, eq=False)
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

    def batch(self, chosen: Integers) -> Batch:
        lengths = self.lengths(chosen)
        steps = np.arange(lengths.max() + 1)
        targets = np.full((len(chosen), len(steps)), END)
        targets[steps < lengths[:, None]] = self.tokens[ranges(self.offsets[chosen], lengths)]
        inputs = np.concatenate([np.full((len(chosen), 1), START), targets[:, :-1]], axis=1)
        places = np.flatnonzero(steps <= lengths[:, None])
        return Batch(inputs, lengths + 1, places, targets.ravel()[places])


def ranges(starts: Integers, counts: Integers) -> Integers:
    """`counts[i]` numbers from `starts[i]`, one range after another."""
    return np.asarray(np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum()))


def offsets_of(counts: Integers) -> Integers:
    """Where each of some stretches starts, and last where they all end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
