"""Recurrent layers over a padded batch, for training on a GPU in bfloat16.

A step is one product and a cell, fused where torch has one. cuDNN spends most of its time elsewhere at these sizes.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gardenpath.lm.networks import Recurrent
from gardenpath.lm.products import aligned, linear, weight_gradient

_aten = torch.ops.aten


def fused_states(recurrent: Recurrent, embedded: Tensor, precision: torch.dtype) -> Tensor:
    """What `recurrent(embedded)` gives, in this precision."""
    layers, width = recurrent.layers, recurrent.width
    sentences, steps, _ = embedded.shape
    states = aligned(embedded.transpose(0, 1).flatten(0, 1).to(precision), first=1)
    weights: Any
    for weights in layers.all_weights:
        input_weight, state_weight, input_bias, state_bias = (_by_gate(weight, width) for weight in weights)
        from_input = linear(states, input_weight, input_bias).view(steps, sentences, -1)
        states = _Unrolled.apply(from_input, state_weight, state_bias, _CELLS[layers.mode]).flatten(0, 1)
    return states.view(steps, sentences, -1)[..., :width].transpose(0, 1)


def _by_gate(weight: Tensor, width: int) -> Tensor:
    """Aligns each gate's part. The added units have no weights, and so stay at zero."""
    return aligned(weight.unflatten(0, (-1, width)), first=1).flatten(0, 1)


type _Outputs = Sequence[Tensor]
"""Of one step: what the next layer reads, then whatever else the cell keeps."""


class _Cell(NamedTuple):
    step: Callable[[Tensor, Tensor, _Outputs], _Outputs]
    """From the gates' inputs and the step before."""
    back: Callable[[Tensor, Tensor, Sequence[_Outputs]], tuple[Tensor, Tensor]]
    """From all steps' errors, which it may overwrite, to those in `from_input` and in `from_state`."""


class _Unrolled(torch.autograd.Function):
    """Time is the first dimension. The recurrent weight's gradient is one product over all steps."""

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, weight: Tensor, bias: Tensor, cell: _Cell) -> Tensor:
        weight, bias = weight.to(from_input.dtype), bias.to(from_input.dtype)
        steps: list[_Outputs] = [[from_input.new_zeros(from_input.shape[1], weight.shape[1])] * 2]
        for inputs in from_input:
            steps.append(cell.step(inputs, torch.addmm(bias, steps[-1][0], weight.T), steps[-1]))
        states = torch.stack([outputs[0] for outputs in steps])
        ctx.save_for_backward(weight, states[:-1])
        ctx.cell, ctx.steps = cell, steps
        return states[1:]

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        weight, read = ctx.saved_tensors
        in_input, in_state = ctx.cell.back(errors.clone(memory_format=torch.contiguous_format), weight, ctx.steps)
        in_state = in_state.flatten(0, 1)
        return in_input, weight_gradient(read.flatten(0, 1), in_state), in_state.sum(0, dtype=torch.float32), None


def _srn_back(errors: Tensor, weight: Tensor, steps: Sequence[_Outputs]) -> tuple[Tensor, Tensor]:
    for step in reversed(range(len(errors))):
        _aten.tanh_backward(errors[step], steps[step + 1][0], grad_input=errors[step])
        if step:
            errors[step - 1].addmm_(errors[step], weight)
    return errors, errors


def _gru_back(errors: Tensor, weight: Tensor, steps: Sequence[_Outputs]) -> tuple[Tensor, Tensor]:
    in_inputs, in_states = [], []
    for step in reversed(range(len(errors))):
        in_input, in_state, carried, *_ = _aten._thnn_fused_gru_cell_backward(errors[step], steps[step + 1][1], False)
        if step:
            errors[step - 1].add_(carried).addmm_(in_state, weight)
        in_inputs.append(in_input)
        in_states.append(in_state)
    return torch.stack(in_inputs[::-1]), torch.stack(in_states[::-1])


def _lstm_back(errors: Tensor, weight: Tensor, steps: Sequence[_Outputs]) -> tuple[Tensor, Tensor]:
    in_gates, in_memory = [], None
    for step in reversed(range(len(errors))):
        old_memory, (_, memory, kept) = steps[step][1], steps[step + 1]
        own, in_memory, _ = _aten._thnn_fused_lstm_cell_backward_impl(
            errors[step], in_memory, old_memory, memory, kept, False
        )
        if step:
            errors[step - 1].addmm_(own, weight)
        in_gates.append(own)
    stacked = torch.stack(in_gates[::-1])
    return stacked, stacked


_CELLS = {
    "RNN_TANH": _Cell(lambda inputs, from_state, _: [from_state.add_(inputs).tanh_()], _srn_back),
    "GRU": _Cell(lambda inputs, from_state, old: _aten._thnn_fused_gru_cell(inputs, from_state, old[0]), _gru_back),
    "LSTM": _Cell(lambda inputs, from_state, old: _aten._thnn_fused_lstm_cell(inputs, from_state, old[1]), _lstm_back),
}
