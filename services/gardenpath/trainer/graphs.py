"""A training step on a GPU: the plain model on a few padded shapes, each captured once as a CUDA graph.

The corpus stays on the device and nothing is read back, so the host runs ahead. On a processor the same step
runs without a graph, which is how it is tested there.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel
from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.lm.tokens import END, START
from gardenpath.trainer.optimizers import PRECISIONS, Optimizer
from gardenpath.v1.trainer_pb2 import Training

WIDTH_STEP = 8
_IGNORED = -100
_WARM_UPS = 3


class GraphedSteps:
    def __init__(self, model: LanguageModel, sentences: Sentences, order: Integers, training: Training) -> None:
        self._model, self._training = model, training
        self._device = device = model.output.weight.device
        self._lengths = sentences.lengths(order)
        self._tokens = torch.as_tensor(sentences.tokens.astype(np.int32), device=device)
        self._spans = torch.as_tensor(np.stack([sentences.offsets[order], self._lengths]), device=device)
        # A graph reads and writes fixed memory: these three, and the gradients.
        self._start, self._stop = torch.zeros(2, dtype=torch.int64, device=device)
        self._loss = torch.zeros((), device=device)
        for weight in model.parameters():
            weight.grad = torch.zeros_like(weight)
        self._optimizer = Optimizer(list(model.parameters()), training)
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def step(self, start: int, stop: int, rate: float) -> Tensor:
        """Learns from these sentences of the order, and returns their mean loss."""
        self._start.fill_(start)
        self._stop.fill_(stop)
        width = (int(self._lengths[start:stop].max()) // WIDTH_STEP + 1) * WIDTH_STEP
        if self._device.type == "cuda":
            self._graph(width).replay()
        else:
            self._gradients(width)
        self._optimizer.step(rate)
        return self._loss.clone()

    def settle(self) -> None:
        """Every weight is always up to date."""

    def state(self) -> dict[str, Tensor]:
        return self._optimizer.state()

    def _graph(self, width: int) -> torch.cuda.CUDAGraph:
        if width not in self._graphs:
            # The optimizer stays outside the graph, so that warming up changes no weight.
            for _ in range(_WARM_UPS):
                self._gradients(width)
            self._graphs[width] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graphs[width], stream=torch.cuda.current_stream()):
                self._gradients(width)
        return self._graphs[width]

    def _gradients(self, width: int) -> None:
        rows = self._start + torch.arange(self._training.batch, device=self._device)
        steps = torch.arange(width, device=self._device)
        offsets, lengths = self._spans[:, rows.clamp(max=self._spans.shape[1] - 1), None]
        tokens = self._tokens[(offsets + steps).clamp(max=len(self._tokens) - 1)].long()
        targets = torch.where(steps < lengths, tokens, END)
        inputs = functional.pad(targets[:, :-1], (1, 0), value=START)
        targets = torch.where((steps <= lengths) & (rows[:, None] < self._stop), targets, _IGNORED)
        reduced = self._training.precision != Training.FLOAT32
        precision = PRECISIONS[Training.BFLOAT16]
        with torch.autocast(self._device.type, precision, enabled=reduced, cache_enabled=False):
            loss = functional.cross_entropy(self._model(inputs).flatten(0, 1), targets.flatten(), ignore_index=_IGNORED)
        self._model.zero_grad(set_to_none=False)
        loss.backward()
        self._loss.copy_(loss.detach())
