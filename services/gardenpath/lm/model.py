"""What scoring and priming need of a language model, whether trained here or pretrained."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor

from gardenpath.lm.tree import Tree


@dataclass(frozen=True, slots=True)
class Word:
    tokens: Sequence[int]
    """Empty if the model does not know the word."""
    punctuation: int = 0
    """How many of the last tokens are trailing punctuation."""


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

    def encode(self, texts: Sequence[Sequence[str]]) -> list[list[Word]]:
        """Each text is a list of words."""

    def spell(self, token: int) -> str: ...

    def features(self, tree: Tree) -> Tensor:
        """A row for each node."""

    def logits(self, features: Tensor) -> Tensor:
        """The caller may overwrite them."""
