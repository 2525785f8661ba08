"""Stretches of tokens to be predicted: cut to fit a model's window, and grouped by the prefixes that they share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gardenpath.errors import InputError
from gardenpath.lm.sentences import Integers, offsets_of, ranges

_MOST_PADDING = 8


class Spans(NamedTuple):
    """Text `i` begins at `tokens[begins[i]]`, and predictions are wanted for its own `[firsts[i]:stops[i]]`.

    A stop may be one past the text's end, to get a prediction of what would follow.
    """

    begins: Integers
    firsts: Integers
    stops: Integers
    destinations: Integers
    """The place of its first prediction among all."""

    @classmethod
    def of(cls, begins: Integers, firsts: Integers, stops: Integers) -> "Spans":
        return cls(begins, firsts, stops, offsets_of(stops - firsts)[:-1])

    def take(self, chosen: np.ndarray | slice) -> "Spans":
        return Spans(*(column[chosen] for column in self))

    def in_windows(self, window: int | None, least_context: int) -> "Spans":
        """Past the first window, each prediction has at least `least_context` tokens before it; half a window if 0."""
        if window is None:
            return self.take(self.firsts < self.stops)
        if least_context >= window:
            raise InputError(f"the least context must be under the model's window of {window:,} tokens")
        context = least_context or window // 2
        stride, beyond = window - context, np.maximum(self.firsts, window)
        counts = 1 + (-((beyond - self.stops) // stride)).clip(0)
        texts, numbers = self.take(np.repeat(np.arange(len(counts)), counts)), ranges(np.zeros_like(counts), counts)
        firsts = np.where(numbers, np.repeat(beyond, counts) + (numbers - 1) * stride, texts.firsts)
        shifts = np.where(numbers, firsts - context, 0)
        stops = np.minimum(texts.stops - shifts, window)
        pieces = Spans(texts.begins + shifts, firsts - shifts, stops, texts.destinations + firsts - texts.firsts)
        return pieces.take(pieces.firsts < pieces.stops)

    def grouped(self, tokens: Integers, budget: int) -> Iterator["Spans"]:
        """Sorted by the tokens that they read, in groups with about `budget` distinct prefixes."""
        data = tokens.astype(">u4").tobytes()
        places = zip((4 * self.begins).tolist(), (4 * (self.begins + self.stops - 1)).tolist(), strict=True)
        keys = [data[start:stop] for start, stop in places]
        spans = self.take(np.array(sorted(range(len(keys)), key=keys.__getitem__), int))
        start, nodes, width = 0, 0, 0
        for index, (stop, new) in enumerate(zip(spans.stops.tolist(), spans._new_prefixes(tokens), strict=False)):
            nodes, width = nodes + new, max(width, stop)
            if index > start and (nodes > budget or width * (index + 1 - start) > _MOST_PADDING * budget):
                yield spans.take(slice(start, index))
                start, nodes, width = index, stop, stop
        if keys:
            yield spans.take(slice(start, None))

    def _new_prefixes(self, tokens: Integers) -> list[int]:
        """How many each has that the one before it lacks."""
        lengths = np.minimum(self.stops[1:], self.stops[:-1]) - 1
        differs = tokens[ranges(self.begins[1:], lengths)] != tokens[ranges(self.begins[:-1], lengths)]
        starts, differences = offsets_of(lengths)[:-1], np.append(np.flatnonzero(differs), len(differs))
        shared = 1 + np.minimum(differences[np.searchsorted(differences, starts)] - starts, lengths)
        return [*self.stops[:1].tolist(), *(self.stops[1:] - shared).tolist()]
