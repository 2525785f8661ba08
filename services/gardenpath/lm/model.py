"""What scoring and priming need of a language model, whether trained here or pretrained."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from gardenpath.lm.sentences import Integers, Sentences, offsets_of, ranges
from gardenpath.lm.tree import Tree

type Word = tuple[Sequence[int], int]
"""Its tokens, or none if the model does not know it; and how many of the last ones are trailing punctuation."""


@dataclass(frozen=True)
class Words:
    tokens: Integers
    """Of all the words, one word after another."""
    lengths: Integers
    punctuation: Integers

    @classmethod
    def of(cls, words: Iterable[Word]) -> "Words":
        listed = list(words)
        spelled = Sentences.of([tokens for tokens, _ in listed])
        return cls(spelled.tokens, np.diff(spelled.offsets), np.array([marks for _, marks in listed], int))

    @property
    def offsets(self) -> Integers:
        """Where each word starts among the tokens, and last where they all end."""
        return offsets_of(self.lengths)

    def take(self, chosen: Integers) -> "Words":
        lengths = self.lengths[chosen]
        return Words(self.tokens[ranges(self.offsets[chosen], lengths)], lengths, self.punctuation[chosen])


class Model(Protocol):
    @property
    def start(self) -> int:
        """The token that goes before a text."""

    @property
    def types(self) -> int:
        """How many logits there are."""

    @property
    def window(self) -> int | None:
        """The most tokens that it can read, the start token included."""

    @property
    def batch_nodes(self) -> int:
        """How many prefixes to give it at once."""

    @property
    def boundaries(self) -> Tensor | None:
        """For a model whose tokens can be parts of words, a row for each token, of zeros and ones.

        The columns: it starts with a space, it ends the text, it starts with punctuation.
        """

    def encode(self, texts: Sequence[Sequence[str]]) -> Words:
        """Each text is a list of words."""

    def spell(self, token: int) -> str: ...

    def features(self, tree: Tree) -> Tensor:
        """A row for each node."""

    def logits(self, features: Tensor) -> Tensor:
        """The caller may overwrite them."""
