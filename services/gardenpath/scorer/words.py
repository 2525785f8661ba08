"""From a network's tokens to the words that a reader saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, takewhile

import numpy as np
import torch
from numpy.typing import NDArray

from gardenpath.errors import InputError
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.sentences import Sentences
from gardenpath.lm.surprisal import TOKEN_BUDGET, token_surprisal

MAX_SENTENCE_TOKENS = 5000


@dataclass(frozen=True)
class Scores:
    words: list[list[str]]
    surprisal: list[NDArray[np.float64]]
    """In nats. NaN from a word outside the vocabulary to the end of its sentence."""
    unknown_words: list[str]


@torch.inference_mode()
def score_words(checkpoint: Checkpoint, sentences: Sequence[str]) -> Scores:
    """A word of several tokens gets their sum."""
    encode = cache(checkpoint.vocabulary.encode)
    words = [sentence.split() for sentence in sentences]
    known = [[ids or [] for ids in takewhile(bool, map(encode, sentence))] for sentence in words]
    encoded = Sentences.of([list(chain.from_iterable(sentence)) for sentence in known])
    lengths = np.diff(encoded.offsets)
    if lengths.max(initial=0) > MAX_SENTENCE_TOKENS:
        raise InputError(
            f"the sentence {sentences[int(lengths.argmax())][:60]!r}… has more than {MAX_SENTENCE_TOKENS:,} tokens"
        )

    by_token = np.empty(len(encoded.tokens))
    for chosen in encoded.by_length(np.flatnonzero(lengths), TOKEN_BUDGET):
        batch = encoded.batch(chosen, with_end=False)
        by_token[encoded.token_places(chosen)] = token_surprisal(checkpoint.model, batch).cpu().numpy()
    word_starts = np.cumsum([0, *(len(ids) for sentence in known for ids in sentence)])[:-1]
    by_word = np.add.reduceat(by_token, word_starts)

    surprisal, start = [], 0
    for sentence, scored in zip(words, known, strict=True):
        values = np.full(len(sentence), np.nan)
        values[: len(scored)] = by_word[start : start + len(scored)]
        surprisal.append(values)
        start += len(scored)
    unknown = [word for word in dict.fromkeys(chain.from_iterable(words)) if encode(word) is None]
    return Scores(words, surprisal, unknown)
