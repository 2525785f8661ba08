"""Untrained networks, small enough to check against plain loops."""

import torch

from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.tokens import BOUNDARIES, Vocabulary
from gardenpath.v1.trainer_pb2 import Network

ARCHITECTURES = ["GRU", "LSTM", "SRN", "TRANSFORMER"]
WORDS = "the king queen sees helps and do n't , .".split()


def tiny_network(architecture, **changes):
    sizes = {"embedding": 12, "recurrent": 10, "heads": 3, "feed_forward": 14, "tanh": 8, "layers": 2}
    return Network(architecture=architecture, **sizes | changes)


def tiny_checkpoint(architecture, words=WORDS, **changes):
    network, vocabulary = tiny_network(architecture, **changes), Vocabulary([*BOUNDARIES, *words])
    model = LanguageModel(network, len(vocabulary))
    model.initialize(1)
    generator = torch.Generator().manual_seed(2)
    with torch.no_grad():
        for weight in model.parameters():  # Biases of zero would hide a mistake in them.
            weight += 0.1 * torch.randn(weight.shape, generator=generator)
    return Checkpoint(network, vocabulary, model)


def plain_log_probabilities(model, ids):
    """After the start token and each of the ids, by torch's own layers and without padding."""
    inputs = torch.tensor([[0, *ids]], device=model.output.weight.device)
    return model.output(model.top(model.context(model.embedding(inputs))))[0].log_softmax(-1)
