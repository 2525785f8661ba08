"""A training step on a GPU, captured as a CUDA graph once for each of a few shapes of batch.

The corpus stays on the device and nothing is read back, so the host runs ahead. On a processor the same step
runs without a graph, which is how it is tested there.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel, Transformer
from gardenpath.lm.output import Targets, output_gradients
from gardenpath.lm.padded import fused_states
from gardenpath.lm.sentences import Integers, Sentences
from gardenpath.lm.tokens import END, START
from gardenpath.lm.unpadded import top_features, transformer_states
from gardenpath.trainer.optimizers import PRECISIONS, Optimizer
from gardenpath.v1.trainer_pb2 import Training

_WIDTH_STEP = 4


class _Shape(NamedTuple):
    width: int
    """Room for the longest sentence."""
    rows: int
    """Room for all the tokens. Only the recurrent layers and attention see the padding between sentences."""


class GraphedSteps:
    def __init__(self, model: LanguageModel, sentences: Sentences, order: Integers, training: Training) -> None:
        self._model, self._batch, self._precision = model, training.batch, PRECISIONS[training.precision]
        self._device = device = model.output.weight.device
        self._lengths = sentences.lengths(order)
        self._tokens = _resident_tokens(sentences, device)
        self._spans = torch.as_tensor(np.stack([sentences.offsets[order], self._lengths]), device=device)
        # All that a graph reads or leaves behind must stay at one place in memory.
        self._start, self._stop = (torch.zeros((), dtype=torch.int64, device=device) for _ in range(2))
        self._rate, self._loss = (torch.zeros((), device=device) for _ in range(2))
        self._optimizer = Optimizer(list(model.parameters()), training)
        self._graphs: dict[_Shape, torch.cuda.CUDAGraph] = {}

    def step(self, start: int, stop: int, rate: float) -> Tensor:
        """Learns from these sentences of the order, and returns their mean loss."""
        self._start.fill_(start)
        self._stop.fill_(stop)
        self._rate.fill_(rate)
        sizes = self._lengths[start:stop] + 1
        tokens = int(sizes.sum())
        shape = _Shape(
            _round_up(int(sizes.max()), _WIDTH_STEP), _round_up(tokens, max(64, 1 << tokens.bit_length() >> 3))
        )
        if self._device.type == "cuda":
            self._graph(shape).replay()
        else:
            self._gradients(shape)
            self._optimizer.step(self._rate)
        return self._loss.clone()

    def settle(self) -> None:
        """Every weight is always up to date."""

    def state(self) -> dict[str, Tensor]:
        """Named apart from a processor's, which has its matrices transposed."""
        return {f"graphed/{name}": tensor for name, tensor in self._optimizer.state().items()}

    def _graph(self, shape: _Shape) -> torch.cuda.CUDAGraph:
        if not self._graphs:
            # Finished runs' graphs keep their memory until this call, which torch cannot make within a capture.
            torch.cuda.empty_cache()
        if shape not in self._graphs:
            self._gradients(shape)  # Libraries set themselves up on a first call, which cannot be captured.
            # A run's graphs take turns, and so can share their working memory.
            pool = next((other.pool() for other in self._graphs.values()), None)
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(pool)
            try:
                self._gradients(shape)
                self._optimizer.step(self._rate)
            finally:
                graph.capture_end()
            self._graphs[shape] = graph
        return self._graphs[shape]

    def _gradients(self, shape: _Shape) -> None:
        model = self._model
        inputs, targets, inside = self._padded(shape.width)
        counted = inside.flatten().cumsum(0)
        rows = torch.arange(shape.rows, device=self._device)
        # The rows past the last token repeat the last place, and have no share in the loss.
        places = torch.searchsorted(counted, rows, right=True).clamp(max=len(counted) - 1)
        shares = (rows < counted[-1]) / counted[-1]
        model.zero_grad()
        if isinstance(model.context, Transformer):
            embedded, paths = model.embedding(inputs.take(places)), (counted.view_as(inside) - 1).clamp(min=0)
            states = transformer_states(model.context, embedded, paths, places, self._precision)
        else:
            embedded = model.embedding(inputs)
            fused = self._precision != torch.float32
            padded = fused_states(model.context, embedded, self._precision) if fused else model.context(embedded)
            states = padded.flatten(0, 1).index_select(0, places).float()
        features = top_features(model, states, self._precision)
        wanted = Targets.one_each(targets.take(places))
        surprisal, errors = output_gradients(model.output, features.detach(), wanted, shares, self._precision)
        features.backward(errors)
        self._loss.copy_(torch.where(shares > 0, surprisal * shares, 0).sum())

    def _padded(self, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """The batch's inputs and targets, with a row for each sentence, and where they are not padding."""
        sentences = self._start + torch.arange(self._batch, device=self._device)
        steps = torch.arange(width, device=self._device)
        offsets, lengths = self._spans[:, sentences.clamp(max=self._spans.shape[1] - 1), None]
        tokens = self._tokens[(offsets + steps).clamp(max=len(self._tokens) - 1)].long()
        targets = torch.where(steps < lengths, tokens, END)
        inside = (steps <= lengths) & (sentences[:, None] < self._stop)
        return functional.pad(targets[:, :-1], (1, 0), value=START), targets, inside


@lru_cache(1)
def _resident_tokens(sentences: Sentences, device: torch.device) -> Tensor:
    """One copy for all runs. It is whole when this returns and never written again, so any stream may read it."""
    return torch.as_tensor(sentences.tokens.astype(np.int32), device=device)


def _round_up(number: int, multiple: int) -> int:
    return number + -number % multiple
