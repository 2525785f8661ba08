"""From sentences to what the API says of each word."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gardenpath.errors import InputError
from gardenpath.lm.model import Model
from gardenpath.lm.words import Passages, WordScores
from gardenpath.v1.scorer_pb2 import ScoredSentence, Scoring

type Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Encoded:
    words: list[list[str]]
    passages: Passages
    unknown_words: list[str]

    @classmethod
    def of(cls, model: Model, scoring: Scoring, sentences: Sequence[str], contexts: Sequence[str] = ()) -> "Encoded":
        if contexts and len(contexts) != len(sentences):
            raise InputError(f"there are {len(contexts):,} contexts for {len(sentences):,} sentences")
        words = [sentence.split() for sentence in sentences]
        texts = [context.split() + own for context, own in zip(contexts, words, strict=True)] if contexts else words
        passages = Passages.of(model, texts, list(map(len, words)), scoring)
        return cls(words, passages, list(dict.fromkeys(word for _, word in passages.unknown(texts))))

    @property
    def size(self) -> int:
        """In words, with those of the contexts."""
        return len(self.passages.words.lengths)

    def sentences(self, model: Model, columns: Columns) -> list[ScoredSentence]:
        lists = {name: values.tolist() for name, values in columns.items()}
        if "likeliest_tokens" in lists:
            spelled = {
                token: model.spell(token) for token in np.unique(columns["likeliest_tokens"]).tolist() if token >= 0
            }
            lists["likeliest_tokens"] = [
                ScoredSentence.Tokens(tokens=[spelled[token] for token in tokens if token >= 0])
                for tokens in lists["likeliest_tokens"]
            ]
        spans = pairwise(np.cumsum([0, *map(len, self.words)]).tolist())
        return [
            ScoredSentence(words=words, **{name: values[start:stop] for name, values in lists.items()})
            for words, (start, stop) in zip(self.words, spans, strict=True)
        ]


def score_together(model: Model, requests: Sequence[Encoded], scoring: Scoring) -> list[Columns]:
    """Each request's columns, which have a row for each of its words."""
    columns = WordScores(model, Passages.joined([request.passages for request in requests]), scoring).run(model)
    ends = np.cumsum([0, *(request.passages.scored.sum() for request in requests)])
    return [{name: values[start:stop] for name, values in columns.items()} for start, stop in pairwise(ends)]
