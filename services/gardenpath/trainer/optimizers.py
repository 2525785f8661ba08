"""Optimizers whose whole state is a set of named tensors, there from the start, that can be saved and copied back."""

import torch
from torch import Tensor, nn

from gardenpath.v1.trainer_pb2 import Training

PRECISIONS = {Training.FLOAT32: torch.float32, Training.BFLOAT16: torch.bfloat16}


class Optimizer:
    def __init__(self, weights: list[nn.Parameter], training: Training) -> None:
        # A fused step pairs entries by their place in memory, so it gets every matrix as it is stored.
        self._sources = weights
        self._stored = [_as_stored(weight, weight).detach() for weight in weights]
        self._torch: torch.optim.Optimizer
        if training.optimizer == Training.ADAMW:
            self._torch = torch.optim.AdamW(self._stored, weight_decay=training.weight_decay, fused=True)
            names = ["exp_avg", "exp_avg_sq"]
        else:
            self._torch = torch.optim.SGD(self._stored, momentum=training.momentum, fused=True)
            names = ["momentum_buffer"]
        for weight in self._stored:
            self._torch.state[weight] = {name: torch.zeros_like(weight) for name in names}
            self._torch.state[weight]["step"] = torch.zeros((), device=weight.device)

    def step(self, rate: float) -> None:
        self._torch.param_groups[0]["lr"] = rate
        for source, stored in zip(self._sources, self._stored, strict=True):
            assert source.grad is not None
            stored.grad = _as_stored(source.grad, source).contiguous()
        self._torch.step()
        self._torch.zero_grad()

    def state(self) -> dict[str, Tensor]:
        states = enumerate(self._torch.state.values())
        return {f"optimizer/{index}/{name}": tensor for index, state in states for name, tensor in state.items()}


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
