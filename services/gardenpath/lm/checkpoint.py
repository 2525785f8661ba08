"""A checkpoint is one safetensors file, with its architecture and vocabulary in the header."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from google.protobuf import json_format
from torch import Tensor

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.lm.model import Words
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.products import linear
from gardenpath.lm.tokens import START, Vocabulary, is_word
from gardenpath.lm.tree import Tree
from gardenpath.lm.unpadded import Pass
from gardenpath.v1.trainer_pb2 import Network

FORMAT = 1
TRANSFORMER_WINDOW = 2048


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    vocabulary: Vocabulary
    model: LanguageModel
    start = START
    boundaries = None

    @property
    def types(self) -> int:
        return len(self.vocabulary)

    @property
    def batch_nodes(self) -> int:
        return 4096 if self.model.output.weight.is_cpu else 65_536

    @property
    def window(self) -> int | None:
        """A recurrent network reads on for ever, but attention takes time with the square of the length."""
        return TRANSFORMER_WINDOW if self.network.architecture == Network.TRANSFORMER else None

    def encode(self, texts: Sequence[Sequence[str]]) -> Words:
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        chosen = np.fromiter(map(distinct.__getitem__, chain.from_iterable(texts)), np.int64)
        return Words.of((ids, self._trailing_punctuation(ids)) for ids in self.vocabulary.encode(distinct)).take(chosen)

    def _trailing_punctuation(self, ids: list[int]) -> int:
        return next((marks for marks, token in enumerate(reversed(ids)) if is_word(self.spell(token))), 0)

    def spell(self, token: int) -> str:
        return self.vocabulary.tokens[token]

    def features(self, tree: Tree) -> Tensor:
        return Pass(self.model, tree).features()

    def logits(self, features: Tensor) -> Tensor:
        return linear(features, self.model.output.weight, self.model.output.bias)

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT,
            "network": settings.resolved(self.network, without=("name", "learning_rate")),
            "vocabulary": self.vocabulary.tokens,
        }
        weights = stored_form(self.model.state_dict())
        # One key, since safetensors writes several in no fixed order.
        return safetensors.torch.save(weights, {"gardenpath": json.dumps(header)})

    @classmethod
    def load(cls, path: Path, device: torch.device) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads(file.metadata()["gardenpath"])
            if header["format"] != FORMAT:
                raise InputError(f"the checkpoint has format {header['format']}, which needs a newer gardenpath")
            network = json_format.ParseDict(header["network"], Network())
            settings.check(network)
            model = LanguageModel(network, len(header["vocabulary"]))
            model.load_state_dict(safetensors.torch.load_file(path))
        except (
            safetensors.SafetensorError,
            json_format.Error,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
        ) as error:
            raise InputError("the model is not a gardenpath checkpoint") from error
        return cls(network, Vocabulary(header["vocabulary"]), model.to(device))


def stored_form(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """safetensors refuses tensors that are stored by columns, or that share a buffer, as cuDNN's weights do."""
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
