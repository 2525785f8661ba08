"""A training step on a processor: no padding, one pass over the logits, and only the embeddings that were used."""

import torch
from torch import Tensor

from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.output import Targets, output_gradients
from gardenpath.lm.products import with_round_rows
from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.lm.tree import Tree
from gardenpath.lm.unpadded import Pass
from gardenpath.trainer.optimizers import PRECISIONS, LazyMomentum, Optimizer
from gardenpath.v1.trainer_pb2 import Training


class UnpaddedSteps:
    def __init__(self, model: LanguageModel, sentences: Sentences, order: Integers, training: Training) -> None:
        self._model, self._sentences, self._order = model, sentences, order
        self._precision = PRECISIONS[training.precision]
        others = [weight for weight in model.parameters() if weight is not model.embedding.weight]
        for weight in others:
            if weight.dim() == 2:  # Stored as its gradient will be.
                weight.data = weight.data.T.contiguous().T
        # AdamW has no closed form for the steps that a row has skipped.
        self._lazy = LazyMomentum(model.embedding.weight, training) if training.optimizer == Training.SGD else None
        self._optimizer = Optimizer(others if self._lazy else list(model.parameters()), training)

    def step(self, start: int, stop: int, rate: float) -> Tensor:
        """Learns from these sentences of the order, and returns their mean loss."""
        model, batch = self._model, self._sentences.batch(self._order[start:stop])
        tree = Tree.of(batch.inputs, batch.lengths)
        forward = Pass(model, tree, self._precision)
        if self._lazy:
            self._lazy.prepare(forward.types, rate)
        features = forward.features()
        nodes, targets = torch.from_numpy(tree.paths.ravel()[batch.places]), torch.from_numpy(batch.targets)
        loss, feature_errors = self._output_gradients(features.detach(), nodes, targets)
        features.backward(feature_errors)
        assert forward.embedded.grad is not None
        if self._lazy:
            self._lazy.step(forward.types, forward.embedded.grad)
        else:
            gradient = torch.zeros_like(model.embedding.weight)
            model.embedding.weight.grad = gradient.index_copy_(0, forward.types, forward.embedded.grad)
        self._optimizer.step(rate)
        model.zero_grad()
        return loss

    def settle(self) -> None:
        """Brings every weight up to date, before the model is read."""
        if self._lazy:
            self._lazy.settle()

    def state(self) -> dict[str, Tensor]:
        return self._optimizer.state() | (self._lazy.state() if self._lazy else {})

    def _output_gradients(self, features: Tensor, nodes: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Sets the output layer's gradients, and returns the mean loss with its gradient in the features."""
        rounded = with_round_rows(features, self._model.output.out_features)
        targets = Targets(tokens, nodes, torch.bincount(nodes, minlength=len(rounded)))
        shares = targets.counts / len(tokens)
        surprisal, errors = output_gradients(self._model.output, rounded, targets, shares, self._precision)
        return surprisal.mean(), errors[: len(features)]
