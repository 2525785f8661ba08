"""A private copy of a model that takes steps of gradient descent. The original is only ever read."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gardenpath.lm.checkpoint import Checkpoint
from gardenpath.lm.output import Targets, output_errors
from gardenpath.lm.products import on_device, product
from gardenpath.lm.sentences import Integers
from gardenpath.lm.tree import Tree
from gardenpath.lm.unpadded import Pass
from gardenpath.v1.priming_pb2 import Step


class Adaptation:
    """A step writes `source - rate * gradient` into the copy. With the original as the source, that is a reset too."""

    def __init__(self, original: Any, step: Step, *, cumulative: bool) -> None:
        self._device = next(original.model.parameters()).device
        # `to` puts the weights of recurrent layers back into one buffer, as cuDNN wants them.
        self.primed: Any = replace(original, model=copy.deepcopy(original.model).to(self._device))
        self._source = self.primed if cumulative else original
        self._step = step
        self._changed_rows: Tensor | list[int] = []

    @torch.enable_grad()
    def learn(self, tokens: Integers) -> None:
        """One step on these tokens, after the start token and with no end token."""
        tree = Tree.of(np.array([[self._source.start, *tokens[:-1]]]), np.array([len(tokens)]))
        weight = 1 / len(tokens) if self._step.loss == Step.MEAN else 1
        targets = on_device(tokens, self._device)
        learn = self._learn_sparingly if isinstance(self._source, Checkpoint) else self._learn_densely
        learn(tree, targets, weight)

    def _learn_densely(self, tree: Tree, targets: Tensor, weight: float) -> None:
        source = self._source
        loss = weight * functional.cross_entropy(source.logits(source.features(tree)), targets, reduction="sum")
        weights = list(source.model.parameters())
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        _descend(weights, gradients, self._rate(gradients), list(self.primed.model.parameters()))

    def _learn_sparingly(self, tree: Tree, targets: Tensor, weight: float) -> None:
        """The embedding and the output layer are most of the weights, and their gradients are never formed.

        One has a few rows; the other is `errors.T @ features`, of the prime's length in rank.
        """
        source, primed = self._source.model, self.primed.model
        forward = Pass(source, tree)
        features = forward.features()
        output = source.output
        read, output_weight = features.detach(), output.weight.detach()
        errors = weight * output_errors(read, output_weight, output.bias.detach(), Targets.one_each(targets))[1]
        *gradients, of_rows = torch.autograd.grad(
            features, [*_inner_weights(source), forward.embedded], product(errors, output_weight)
        )
        gradients.append(errors.sum(0))
        rate = self._rate([*gradients, of_rows], ((errors @ errors.T) * (read @ read.T)).sum())
        with torch.no_grad():
            _descend(
                [*_inner_weights(source), output.bias], gradients, rate, [*_inner_weights(primed), primed.output.bias]
            )
            torch.addmm(output.weight, errors.T, read, alpha=-rate, out=primed.output.weight)
            primed.embedding.weight[self._changed_rows] = source.embedding.weight[self._changed_rows]
            primed.embedding.weight.index_add_(0, forward.types, of_rows, alpha=-rate)
        self._changed_rows = forward.types

    def _rate(self, gradients: Sequence[Tensor], more_squares: Tensor | float = 0) -> float:
        if not self._step.HasField("clip"):
            return self._step.rate
        norm = float(sum(gradient.square().sum() for gradient in gradients) + more_squares) ** 0.5
        return self._step.rate * min(1, self._step.clip / (norm + 1e-6))


def _inner_weights(model: Any) -> list[Tensor]:
    return [*model.context.parameters(), *model.top.parameters()]


@torch.no_grad()
def _descend(sources: Sequence[Tensor], gradients: Sequence[Tensor], rate: float, targets: Sequence[Tensor]) -> None:
    for source, gradient, target in zip(sources, gradients, targets, strict=True):
        torch.add(source, gradient, alpha=-rate, out=target)
