"""The output layer, its softmax and its loss in one pass over the logits, outside autograd."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gardenpath.lm.products import aligned, product, weight_gradient


class Targets(NamedTuple):
    tokens: Tensor
    nodes: Tensor
    """For each token, the row of features that predicts it."""
    counts: Tensor
    """For each row of features, how many tokens it predicts."""

    @classmethod
    def one_each(cls, tokens: Tensor) -> "Targets":
        return cls(tokens, torch.arange(len(tokens), device=tokens.device), torch.ones_like(tokens))


def output_errors(features: Tensor, weight: Tensor, bias: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
    """Each target's surprisal; and for each row, the gradient in its logits of its targets' mean surprisal."""
    errors = product(features, weight.T, bias)
    torch.softmax(errors, 1, out=errors)
    places = targets.nodes * errors.shape[1] + targets.tokens
    surprisal = -errors.take(places).float().log()
    errors.view(-1).index_add_(0, places, (-1 / targets.counts[targets.nodes]).to(errors.dtype))
    return surprisal, errors


def output_gradients(
    output: nn.Linear, features: Tensor, targets: Targets, shares: Tensor, precision: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Sets the layer's gradients, where `shares` is each row's weight in the loss.

    Returns each target's surprisal, and the gradient in the features.
    """
    types, width = output.weight.shape
    weight, bias = (
        aligned(output.weight.detach().to(precision)),
        aligned(output.bias.detach().to(precision), -torch.inf),
    )
    surprisal, errors = output_errors(aligned(features.to(precision)), weight, bias, targets)
    shares = shares[:, None]
    # With a column for the bias, one product gives both gradients.
    both = weight_gradient(aligned(torch.cat([features * shares, shares], 1).to(precision)), errors)
    output.weight.grad, output.bias.grad = both[:types, :width], both[:types, width]
    return surprisal, product(errors, weight)[:, :width] * shares
