"""A checkpoint is one safetensors file, with its architecture and vocabulary in the header."""

import json
from dataclasses import dataclass
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from google.protobuf import json_format

from gardenpath import settings
from gardenpath.errors import InputError
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.tokens import Vocabulary
from gardenpath.v1.trainer_pb2 import Network

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    vocabulary: Vocabulary
    model: LanguageModel

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT,
            "network": settings.resolved(self.network, without=("name", "learning_rate")),
            "vocabulary": self.vocabulary.tokens,
        }
        # Copies, since cuDNN keeps a recurrent layer's weights in one buffer, which safetensors refuses.
        weights = {name: weight.to("cpu", copy=True) for name, weight in self.model.state_dict().items()}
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
