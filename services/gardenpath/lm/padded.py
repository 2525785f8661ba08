"""Recurrent layers over a padded batch, for training on a GPU in bfloat16.

A step is one product and one of torch's fused cells. cuDNN spends most of its time elsewhere at these sizes.
"""

from typing import Any

import torch
from torch import Tensor

from gardenpath.lm.networks import Recurrent
from gardenpath.lm.products import aligned, linear, weight_gradient

_aten = torch.ops.aten


def can_fuse(recurrent: Recurrent) -> bool:
    return recurrent.layers.mode in ("GRU", "LSTM") and next(recurrent.parameters()).is_cuda


def fused_states(recurrent: Recurrent, embedded: Tensor, precision: torch.dtype) -> Tensor:
    """What `recurrent(embedded)` gives, in this precision."""
    layers, width = recurrent.layers, recurrent.width
    sentences, steps, _ = embedded.shape
    states = aligned(embedded.transpose(0, 1).flatten(0, 1).to(precision), first=1)
    weights: Any
    for weights in layers.all_weights:
        input_weight, state_weight, input_bias, state_bias = (_by_gate(weight, width) for weight in weights)
        from_input = linear(states, input_weight, input_bias).view(steps, sentences, -1)
        states = _Unrolled.apply(from_input, state_weight, state_bias, layers.mode == "GRU").flatten(0, 1)
    return states.view(steps, sentences, -1)[..., :width].transpose(0, 1)


def _by_gate(weight: Tensor, width: int) -> Tensor:
    """Aligns each gate's part. The added units have no weights, and so stay at zero."""
    return aligned(weight.unflatten(0, (-1, width)), first=1).flatten(0, 1)


class _Unrolled(torch.autograd.Function):
    """Time is the first dimension. The recurrent weight's gradient is one product over all steps."""

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, weight: Tensor, bias: Tensor, is_gru: bool) -> Tensor:
        weight, bias = weight.to(from_input.dtype), bias.to(from_input.dtype)
        states = [from_input.new_zeros(from_input.shape[1], weight.shape[1])]
        memories, gates = states[:], []
        for inputs in from_input:
            from_state = torch.addmm(bias, states[-1], weight.T)
            if is_gru:
                state, kept = _aten._thnn_fused_gru_cell(inputs, from_state, states[-1])
            else:
                state, memory, kept = _aten._thnn_fused_lstm_cell(inputs, from_state, memories[-1])
                memories.append(memory)
            states.append(state)
            gates.append(kept)
        stacked = torch.stack(states)
        ctx.save_for_backward(weight, stacked[:-1])
        ctx.is_gru, ctx.memories, ctx.gates = is_gru, memories, gates
        return stacked[1:]

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        weight, read = ctx.saved_tensors
        errors = errors.clone(memory_format=torch.contiguous_format)
        of_inputs, of_states, of_memory = [], [], None
        for step in reversed(range(len(errors))):
            if ctx.is_gru:
                of_input, of_state, carried, *_ = _aten._thnn_fused_gru_cell_backward(
                    errors[step], ctx.gates[step], False
                )
                if step:
                    errors[step - 1] += carried
            else:
                of_input, of_memory, _ = _aten._thnn_fused_lstm_cell_backward_impl(
                    errors[step], of_memory, *ctx.memories[step : step + 2], ctx.gates[step], False
                )
                of_state = of_input
            if step:
                errors[step - 1].addmm_(of_state, weight)
            of_inputs.append(of_input)
            of_states.append(of_state)
        in_input = torch.stack(of_inputs[::-1])
        in_state = (torch.stack(of_states[::-1]) if ctx.is_gru else in_input).flatten(0, 1)
        return in_input, weight_gradient(read.flatten(0, 1), in_state), in_state.sum(0, dtype=torch.float32), None
