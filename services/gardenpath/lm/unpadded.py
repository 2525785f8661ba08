"""A network's forward pass over a tree of prefixes. It gives what the plain modules give, with less work."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel, Transformer, sinusoids
from gardenpath.lm.products import linear, on_device, tanh, with_round_rows
from gardenpath.lm.recurrence import CELLS, Unrolled
from gardenpath.lm.sentences import Integers
from gardenpath.lm.tree import Tree

FEW_PLACES = {"cpu": 0, "cuda": 16_384}
"""In a smaller batch a GPU spends less time on padding than on being given its work level by level."""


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
        elif tree.paths.size <= FEW_PLACES[self.embedded.device.type]:
            embedded = functional.embedding(self._type_of_node[self._tensor(tree.paths)], self.embedded)
            states = model.context(embedded).flatten(0, 1).index_select(0, self._tensor(tree.places))
        else:
            states = self._recurrent(model.context.layers)
        return top_features(model, states, self._precision)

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
