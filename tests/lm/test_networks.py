import pytest
import torch

from gardenpath.errors import InputError
from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.networks import LanguageModel
from gardenpath.v1.trainer_pb2 import Network
from tests.lm.tiny import ARCHITECTURES, tiny_checkpoint


@pytest.mark.parametrize(
    ("network", "weights"),
    [
        (Network(architecture="GRU"), 9_645_903),
        (Network(architecture="TRANSFORMER"), 9_716_727),
        (Network(architecture="TRANSFORMER", tanh=0), 9_556_327),
    ],
)
def test_the_weight_counts_are_those_of_the_papers(network, weights):
    assert sum(weight.numel() for weight in LanguageModel(network, 10_103).parameters()) == weights


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_checkpoint_comes_back_the_same(tmp_path, architecture):
    saved = tiny_checkpoint(architecture)
    (tmp_path / "file").write_bytes(saved.to_bytes())
    loaded = Checkpoint.load(tmp_path / "file", torch.device("cpu"))
    assert loaded.vocabulary.tokens == saved.vocabulary.tokens
    torch.testing.assert_close(loaded.model.state_dict(), saved.model.state_dict(), rtol=0, atol=0)


def test_a_pickle_is_not_a_checkpoint(tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "file")
    with pytest.raises(InputError, match="not a gardenpath checkpoint"):
        Checkpoint.load(tmp_path / "file", torch.device("cpu"))
