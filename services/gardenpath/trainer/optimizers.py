"""Optimizers whose whole state is a set of named tensors, there from the start, that can be saved and copied back."""

from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from gardenpath.v1.trainer_pb2 import Training

PRECISIONS = {Training.FLOAT32: torch.float32, Training.BFLOAT16: torch.bfloat16}


class Optimizer:
    """torch's fused steps, without its optimizer classes, which take seconds to import a compiler."""

    def __init__(self, weights: list[nn.Parameter], training: Training) -> None:
        self._sources, self._training = weights, training
        # A fused step pairs entries by their place in memory, so it gets every matrix as it is stored.
        self._stored = [_as_stored(weight, weight).detach() for weight in weights]
        names = ["exp_avg", "exp_avg_sq"] if training.optimizer == Training.ADAMW else ["momentum_buffer"]
        self._state = {name: list(map(torch.zeros_like, self._stored)) for name in names}
        self._state["step"] = [weight.new_zeros(()) for weight in self._stored]

    def step(self, rate: float | Tensor) -> None:
        state, training = self._state, self._training
        gradients = [_as_stored(cast(Tensor, weight.grad), weight).contiguous() for weight in self._sources]
        shared: dict[str, Any] = {"lr": rate, "fused": True, "maximize": False}
        if training.optimizer == Training.ADAMW:
            shared |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": training.weight_decay}
            adamw(
                self._stored,
                gradients,
                state["exp_avg"],
                state["exp_avg_sq"],
                [],
                state["step"],
                amsgrad=False,
                **shared,
            )
        else:
            shared |= {"momentum": training.momentum, "dampening": 0, "weight_decay": 0, "nesterov": False}
            sgd(self._stored, gradients, list(state["momentum_buffer"]), **shared)

    def state(self) -> dict[str, Tensor]:
        return {
            f"optimizer/{index}/{name}": one
            for name, tensors in self._state.items()
            for index, one in enumerate(tensors)
        }


def _as_stored(tensor: Tensor, weight: Tensor) -> Tensor:
    return tensor if weight.is_contiguous() else tensor.T


class LazyMomentum:
    """SGD with momentum for an embedding. A row takes the steps that it skipped only when it is next needed."""

    def __init__(self, weight: Tensor, training: Training) -> None:
        self._weight, self._decay = weight.detach(), training.momentum
        self._momentum = torch.zeros_like(weight)
        self._skipped = torch.zeros(len(weight), dtype=torch.int64)
        self._rate = torch.zeros((), dtype=torch.float64)

    def prepare(self, rows: Tensor, rate: float) -> None:
        if rate != self._rate:
            self.settle()
            self._rate.fill_(rate)
        self._catch_up(rows)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        momentum = gradient.add_(self._momentum[rows], alpha=self._decay)
        self._momentum.index_copy_(0, rows, momentum)
        self._weight.index_add_(0, rows, momentum, alpha=-float(self._rate))
        self._skipped.add_(1).index_fill_(0, rows, 0)

    def settle(self) -> None:
        self._catch_up(torch.arange(len(self._weight)))

    def state(self) -> dict[str, Tensor]:
        return {"lazy/momentum": self._momentum, "lazy/skipped": self._skipped, "lazy/rate": self._rate}

    def _catch_up(self, rows: Tensor) -> None:
        left = self._decay ** self._skipped[rows, None].double()
        travelled = self._rate * self._decay * (1 - left) / (1 - self._decay)
        momentum = self._momentum[rows]
        self._weight.index_add_(0, rows, momentum * travelled.float(), alpha=-1)
        self._momentum.index_copy_(0, rows, momentum * left.float())
        self._skipped.index_fill_(0, rows, 0)
