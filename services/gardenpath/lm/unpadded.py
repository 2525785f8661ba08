"""A network's forward pass over a tree of prefixes. It gives what the plain modules give, with less work."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gardenpath.lm.networks import LanguageModel, Transformer, sinusoids
from gardenpath.lm.products import linear, on_device, weight_gradient, with_round_rows
from gardenpath.lm.sentences import Integers
from gardenpath.lm.tree import Tree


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
        else:
            states = self._recurrent(model.context.layers)
        return top_features(model, states, self._precision)

    def _recurrent(self, layers: Any) -> Tensor:
        parents = list(map(self._tensor, self._tree.parents()))
        states = self.embedded
        for depth, (input_weight, state_weight, input_bias, state_bias) in enumerate(layers.all_weights):
            from_input = _linear(states, input_weight, input_bias, self._precision)
            if depth == 0:
                from_input = from_input.index_select(0, self._type_of_node)
            states = self._unroll(_CELLS[layers.mode], from_input, state_weight, state_bias, parents)
        return states

    def _unroll(self, cell: Any, from_input: Tensor, weight: Tensor, bias: Tensor, parents: list[Tensor]) -> Tensor:
        levels, read, outputs = self._tree.levels, list[Tensor](), []
        biases = _DeferredGradient.apply(weight, bias, len(from_input), read).split(levels)
        weight = weight.detach().to(self._precision)
        state: tuple[Tensor, ...] = (from_input.new_zeros(levels[0], weight.shape[1]),) * 2
        for level, (inputs, level_bias) in enumerate(zip(from_input.split(levels), biases, strict=True)):
            earlier = state[0]
            if level:
                state = tuple(part.index_select(0, parents[level - 1]) for part in state)
            own = state[0].to(self._precision)
            read.append(own.detach())
            if len(earlier) < len(inputs):  # Siblings share their parent's product.
                from_state = linear(earlier.to(self._precision), weight).index_select(0, parents[level - 1])
            else:
                from_state = linear(own, weight)
            state = cell(inputs, from_state + level_bias, state)
            outputs.append(state[0])
        return torch.cat(outputs)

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
    return _tanh(_linear(states, layer.weight, layer.bias, precision))


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor, precision: torch.dtype) -> Tensor:
    outputs = linear(with_round_rows(inputs).to(precision), weight, bias)
    return (outputs[: len(inputs)] if len(outputs) > len(inputs) else outputs).float()


class _DeferredGradient(torch.autograd.Function):
    """Hands the bias to every step, and so gets all steps' errors back together.

    The recurrent weight's gradient is then one product with the states in `read`, and not one for each step.
    """

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, nodes: int, read: list[Tensor]) -> Tensor:
        ctx.read = read
        return bias.expand(nodes, -1)

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        states = torch.cat(ctx.read)
        return (
            weight_gradient(with_round_rows(states), with_round_rows(errors).to(states.dtype)),
            errors.sum(0),
            None,
            None,
        )


def _tanh(inputs: Tensor) -> Tensor:
    """On a processor torch's tanh can take eight times as long as its sigmoid."""
    return inputs.tanh() if inputs.requires_grad or not inputs.is_cpu else (2 * inputs).sigmoid_().mul_(2).sub_(1)


def _srn(from_input: Tensor, from_state: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return (_tanh(from_input + from_state),)


def _gru(from_input: Tensor, from_state: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    sizes = [2 * state[0].shape[1], state[0].shape[1]]
    (input_gates, input_new), (state_gates, state_new) = from_input.split(sizes, 1), from_state.split(sizes, 1)
    reset, update = (input_gates + state_gates).sigmoid().chunk(2, 1)
    return (torch.lerp(_tanh(torch.addcmul(input_new, reset, state_new)), state[0], update),)


def _lstm(from_input: Tensor, from_state: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    write, keep, new, show = (from_input + from_state).chunk(4, 1)
    memory = torch.addcmul(keep.sigmoid() * state[1], write.sigmoid(), _tanh(new))
    return show.sigmoid() * _tanh(memory), memory


_CELLS = {"RNN_TANH": _srn, "GRU": _gru, "LSTM": _lstm}
