"""A prepared corpus, and its form in the store: one safetensors file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.lm.tokens import Vocabulary

FORMAT = 1


@dataclass(frozen=True)
class EncodedCorpus:
    vocabulary: Vocabulary
    sentences: Sentences
    training: Integers
    """The indices of the sentences to train on."""
    held_out: dict[str, Integers]
    """The indices of the others, by language."""

    def save(self, path: Path) -> None:
        arrays = {
            "tokens": self.sentences.tokens,
            "offsets": self.sentences.offsets,
            "training": self.training,
        }
        arrays |= {f"held_out.{language}": chosen for language, chosen in self.held_out.items()}
        header = {"format": FORMAT, "vocabulary": self.vocabulary.tokens, "languages": list(self.held_out)}
        safetensors.numpy.save_file(arrays, path, {"gardenpath": json.dumps(header)})

    @classmethod
    def load(cls, path: Path) -> "EncodedCorpus":
        with safetensors.safe_open(path, "np") as file:
            header = json.loads(file.metadata()["gardenpath"])
            return cls(
                Vocabulary(header["vocabulary"]),
                Sentences(file.get_tensor("tokens"), file.get_tensor("offsets")),
                file.get_tensor("training"),
                {language: file.get_tensor(f"held_out.{language}") for language in header["languages"]},
            )

    def order(self, seed: int) -> Integers:
        """The training sentences as this seed sees them, whatever the network."""
        return shuffled(self.training, seed)


def shuffled(indices: Integers, seed: int) -> Integers:
    # NumPy promises that this generator's stream, unlike the default's, will never change.
    return np.random.RandomState(seed).permutation(indices)
