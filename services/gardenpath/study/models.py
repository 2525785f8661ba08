"""The models that a study tests."""

from dataclasses import dataclass
from pathlib import Path

from gardenpath.rpc.client import Services
from gardenpath.v1.trainer_pb2 import Checkpoint


@dataclass(frozen=True)
class Model:
    name: str
    reference: str = ""
    """What the scorer calls it. Empty for surprisal from elsewhere, and for a checkpoint yet to be trained."""
    checkpoint: Checkpoint | None = None
    """Set if this study trains it."""
    final: bool = True
    pinned: str = ""
    """For an existing model, what identifies it for good."""

    @classmethod
    def trained(cls, checkpoint: Checkpoint, last: int) -> Model:
        name = f"{checkpoint.network}/seed-{checkpoint.seed}/{checkpoint.sentences}"
        return cls(
            name,
            checkpoint.digest and f"sha256:{checkpoint.digest}",
            checkpoint,
            checkpoint.sentences == last,
        )

    @property
    def family(self) -> str:
        """The seeds and checkpoints of a network are one family. Any other model is its own."""
        return self.checkpoint.network if self.checkpoint else self.name

    def columns(self) -> dict[str, object]:
        """How the study's tables identify it."""
        checkpoint = self.checkpoint or Checkpoint()
        return {
            "model": self.name,
            "network": checkpoint.network or None,
            "seed": checkpoint.seed or None,
            "sentences": checkpoint.sentences or None,
        }


def model_reference(services: Services, model: str, folder: Path) -> str:
    """A checkpoint file is uploaded, and a folder gets its whole path. Any other model is a name to look up."""
    path = folder / Path(model).expanduser()
    if path.suffix == ".safetensors":
        return f"sha256:{services.upload(path)}"
    return str(path.resolve()) if model and path.is_dir() and not services.remote else model
