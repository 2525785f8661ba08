"""Copy, step and score, in plain autograd."""

import copy

import torch

from gardenpath.v1.priming_pb2 import Step


def plainly_primed(model, ids, step, logits=lambda model, ids: model(ids)):
    """`ids` begin with the start token."""
    model = copy.deepcopy(model)
    ids = torch.tensor([ids], device=next(model.parameters()).device)
    model.zero_grad()
    reduction = Step.Loss.Name(step.loss).lower()
    torch.nn.functional.cross_entropy(logits(model, ids[:, :-1])[0], ids[0, 1:], reduction=reduction).backward()
    if step.clip:
        torch.nn.utils.clip_grad_norm_(model.parameters(), step.clip)
    torch.optim.SGD(model.parameters(), step.rate).step()
    return model
