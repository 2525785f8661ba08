"""Token surprisal under a network: the one computation behind the loss, perplexity and scores."""

import torch
from torch import Tensor
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.sentences import Batch

TOKEN_BUDGET = 2048
"""Tokens in a batch that is only scored."""


def token_surprisal(model: LanguageModel, batch: Batch) -> Tensor:
    """In nats, for each of the batch's targets."""
    device = model.output.weight.device
    inputs, places, targets = (
        torch.as_tensor(array, device=device) for array in (batch.inputs, batch.places, batch.targets)
    )
    return functional.cross_entropy(model.output(model(inputs, places)), targets, reduction="none")
