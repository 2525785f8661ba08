"""From a model's tokens to the words that a reader saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

import numpy as np

from gardenpath.lm.model import Model, Word
from gardenpath.lm.predictions import Predictions, Text
from gardenpath.lm.sentences import ranges
from gardenpath.v1.scorer_pb2 import Scoring

_SPACE, _END, _PUNCTUATION = range(3)


@dataclass(frozen=True, slots=True)
class Passage:
    words: list[Word]
    context: int = 0
    """How many of the first words are read but not scored."""


def encode(model: Model, texts: Sequence[Sequence[str]], scoring: Scoring) -> list[list[Word]]:
    """Each text is a list of words."""
    if scoring.leading_space:
        texts = [[f" {text[0]}", *text[1:]] if text else text for text in texts]
    return model.encode(texts)


class WordScores:
    """Laid out once, for any model with the same tokens."""

    def __init__(self, model: Model, passages: Sequence[Passage], scoring: Scoring) -> None:
        self._scoring = scoring
        self._corrects = model.boundaries is not None and scoring.space_correction
        looks_on = self._corrects or scoring.entropy
        texts, scored, counts = [], list[Word](), []
        for passage in passages:
            known = list(takewhile(lambda word: word.tokens, passage.words))
            tokens = list(chain.from_iterable(word.tokens for word in known))
            scored += known[passage.context :]
            counts.append(max(len(known) - passage.context, 0))
            first = sum(len(word.tokens) for word in known[: passage.context])
            texts.append(Text(tokens, first, len(tokens) + looks_on if counts[-1] else first))
        self._predictions = Predictions(model, texts, scoring.least_context)

        self.offsets = np.cumsum([0, *(len(passage.words) - passage.context for passage in passages)])
        self._known = ranges(self.offsets[:-1], np.array(counts, int))
        lengths = np.array([len(word.tokens) for word in scored], int)
        earlier_texts = np.repeat(np.cumsum(np.array(counts) > 0) - 1, counts)
        # Among the predictions: that of each word's first token, and that of what follows the word.
        self._starts = np.cumsum(lengths) - lengths + looks_on * earlier_texts
        self._ends = self._starts + lengths
        if not scoring.punctuation:
            self._ends -= np.array([word.punctuation for word in scored], int)
        self._first_tokens = [word.tokens[0] for word in scored]

    def run(self, model: Model) -> dict[str, np.ndarray]:
        """Arrays with a row for each scored word, in nats. NaN from an unknown word to the end of its passage."""
        scoring, starts, ends = self._scoring, self._starts, self._ends
        names = ["surprisal", *["token_entropy", "token_entropy_reduction", "token_rank"] * scoring.entropy]
        columns = {name: np.full(self.offsets[-1], np.nan) for name in names}
        if scoring.top:
            columns["likeliest_tokens"] = np.full((self.offsets[-1], min(scoring.top, model.types)), -1)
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
