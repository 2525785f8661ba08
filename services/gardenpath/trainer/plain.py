"""A training step through torch's own layers, for one so small that calls from Python take most of its time."""

import torch
from torch import Tensor
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.trainer.optimizers import Optimizer
from gardenpath.v1.trainer_pb2 import Network, Training

_MOST_WORK = {Network.GRU: 100_000, Network.TRANSFORMER: 500_000, Network.SRN: 2_000_000, Network.LSTM: 4_000_000}
"""Weights times sentences in a batch. Somewhat above these, the unpadded step is the faster."""


def is_faster_plain(model: LanguageModel, network: Network, training: Training) -> bool:
    work = model.count_weights() * training.batch
    return training.precision == Training.FLOAT32 and work <= _MOST_WORK[network.architecture]


class PlainSteps:
    def __init__(self, model: LanguageModel, sentences: Sentences, order: Integers, training: Training) -> None:
        self._model, self._sentences, self._order = model, sentences, order
        self._weights = list(model.parameters())
        self._optimizer = Optimizer(self._weights, training)

    def step(self, start: int, stop: int, rate: float) -> Tensor:
        """Learns from these sentences of the order, and returns their mean loss."""
        model, batch = self._model, self._sentences.batch(self._order[start:stop])
        inputs, places, targets = map(torch.from_numpy, (batch.inputs, batch.places, batch.targets))
        states = model.context(model.embedding(inputs)).flatten(0, 1).index_select(0, places)
        loss = functional.cross_entropy(model.output(model.top(states)), targets)
        for weight, gradient in zip(self._weights, torch.autograd.grad(loss, self._weights), strict=True):
            weight.grad = gradient
        self._optimizer.step(rate)
        return loss.detach()

    def settle(self) -> None:
        """Every weight is always up to date."""

    def state(self) -> dict[str, Tensor]:
        """Named apart from the unpadded step's, which has its matrices transposed."""
        return {f"plain/{name}": tensor for name, tensor in self._optimizer.state().items()}
