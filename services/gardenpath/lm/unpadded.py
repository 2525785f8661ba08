"""A network's forward pass over a tree of prefixes. It gives what the plain modules give, with less work."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel, Transformer, sinusoids
from gardenpath.lm.products import HAS_ONEDNN, linear, on_device, tanh, with_round_rows
from gardenpath.lm.recurrence import CELLS, Unrolled
from gardenpath.lm.sentences import Integers
from gardenpath.lm.tree import Tree

_FEW_PLACES_ON_A_GPU = 16_384
_NARROW_LSTM, _FEW_UNITS_IN_A_LEVEL = 192, 2048


class Pass:
    """Only the embeddings of `types` are read, so only they have a gradient: that of `embedded`."""

    def __init__(self, model: LanguageModel, tree: Tree, precision: torch.dtype = torch.float32) -> None:
        self._model, self._tree, self._precision = model, tree, precision
        self.types, self._type_of_node = map(self._tensor, np.unique(tree.tokens, return_inverse=True))

    def features(self) -> Tensor:
        """What the output layer reads, for each node."""
        model, tree = self._model, self._tree
        self.embedded = model.embedding.weight.detach()[self.types].requires_grad_(torch.is_grad_enabled())
        if isinstance(model.context, Transformer):
            embedded = self.embedded.index_select(0, self._type_of_node)
            paths, places = self._tensor(tree.paths), self._tensor(tree.places)
            states = transformer_states(model.context, embedded, paths, places, self._precision)
        elif self._is_faster_padded(model.context.layers):
            embedded = functional.embedding(self._type_of_node[self._tensor(tree.paths)], self.embedded)
            states = model.context(embedded).flatten(0, 1).index_select(0, self._tensor(tree.places))
        else:
            states = self._recurrent(model.context.layers)
        return top_features(model, states, self._precision)

    def _is_faster_padded(self, layers: nn.RNNBase) -> bool:
        """Where torch runs all steps in one call, a small batch's padding costs less than calls for each level."""
        if not self.embedded.is_cpu:
            return self._tree.paths.size <= _FEW_PLACES_ON_A_GPU
        if not torch.is_grad_enabled():  # oneDNN keeps memory for each shape, and texts to score come in hundreds.
            return False
        in_one_call = HAS_ONEDNN and layers.mode == "LSTM" and self._precision == torch.float32
        width = layers.hidden_size
        return in_one_call and width <= _NARROW_LSTM and len(self._tree.paths) * width <= _FEW_UNITS_IN_A_LEVEL

    def _recurrent(self, layers: Any) -> Tensor:
        parents = self._tensor(self._tree.parents()).split(self._tree.levels)
        states = self.embedded
        for depth, (input_weight, state_weight, input_bias, state_bias) in enumerate(layers.all_weights):
            from_input = _linear(states, input_weight, input_bias, self._precision)
            if depth == 0:
                from_input = from_input.index_select(0, self._type_of_node)
            states = Unrolled.apply(from_input, state_weight, state_bias, CELLS[layers.mode], parents, self._precision)
        return states

    def _tensor(self, array: Integers) -> Tensor:
        return on_device(array, self._model.output.weight.device)


def transformer_states(
    transformer: Transformer, embedded: Tensor, paths: Tensor, places: Tensor, precision: torch.dtype
) -> Tensor:
    """A row for each node, with `paths` and `places` as in a tree. Only attention sees the padded batch."""

    def through(layer: Any, inputs: Tensor) -> Tensor:
        return _linear(inputs, layer.weight, layer.bias, precision)

    length, width = paths.shape[1], transformer.width
    states = embedded * math.sqrt(width) + sinusoids(length, width, paths.device)[places % length]
    layer: Any
    for layer in transformer.layers:
        attention = layer.self_attn
        projected = _linear(states, attention.in_proj_weight, attention.in_proj_bias, precision)
        padded = projected.index_select(0, paths.flatten()).view(*paths.shape, 3, attention.num_heads, -1)
        attended = functional.scaled_dot_product_attention(*padded.permute(2, 0, 3, 1, 4), is_causal=True)  # type: ignore[misc]
        attended = attended.transpose(1, 2).reshape(-1, width).index_select(0, places)
        states = layer.norm1(states + through(attention.out_proj, attended))
        states = layer.norm2(states + through(layer.linear2, through(layer.linear1, states).relu()))
    return states


def top_features(model: LanguageModel, states: Tensor, precision: torch.dtype) -> Tensor:
    if not isinstance(model.top, nn.Sequential):
        return states
    layer: Any = model.top[0]
    return tanh(_linear(states, layer.weight, layer.bias, precision))


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor, precision: torch.dtype) -> Tensor:
    outputs = linear(with_round_rows(inputs, len(weight)).to(precision), weight, bias)
    return (outputs[: len(inputs)] if len(outputs) > len(inputs) else outputs).float()
