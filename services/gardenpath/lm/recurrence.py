"""A recurrent layer over a tree of prefixes, level by level.

A level is too small to be worth autograd's bookkeeping. So the levels run in inference mode, which has none, and
autograd is asked afterwards for the slopes of all nodes' cells together.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gardenpath.lm.products import repeated_product, tanh, weight_gradient, with_round_rows

type State = Sequence[Tensor]
"""What the next layer reads, and for an LSTM its memory."""


class Cell(NamedTuple):
    step: Callable[[Tensor, Tensor, State], State]
    """From the gates' inputs and the old state to the new one. It must treat each unit on its own."""
    parts: int


class Unrolled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        from_input: Tensor,
        weight: Tensor,
        bias: Tensor,
        cell: Cell,
        parents: Sequence[Tensor],
        precision: torch.dtype,
    ) -> Tensor:
        weight, sizes, kept, outputs = weight.to(precision), list(map(len, parents)), [], []
        state: State = [from_input.new_zeros(1, weight.shape[1])] * cell.parts
        with torch.inference_mode():
            weighted = repeated_product(weight.T, max(sizes))
            for inputs, chosen in zip(from_input.split(sizes), parents, strict=True):
                old = [part.index_select(0, chosen) for part in state]
                if len(state[0]) < len(chosen):  # Siblings share their parent's product.
                    from_state = (weighted(state[0]) + bias).index_select(0, chosen)
                else:
                    from_state = weighted(old[0]) + bias
                state = cell.step(inputs, from_state, old)
                outputs.append(state[0])
                if from_input.requires_grad:
                    kept.append([from_state, *old])
        ctx.save_for_backward(from_input, weight, *map(torch.cat, zip(*kept, strict=True)))
        ctx.cell, ctx.parents = cell, parents
        return torch.cat(outputs)

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        from_input, weight, from_state, *old = ctx.saved_tensors
        parents, sizes = ctx.parents, list(map(len, ctx.parents))
        input_slopes, state_slopes = _slopes(ctx.cell, from_input, from_state, old)
        gates = input_slopes.shape[2]
        # For each node, the errors in the parts of its state. Its children add theirs before its own turn.
        totals = errors.new_zeros(len(errors), len(old), 1, errors.shape[1])
        totals[:, 0, 0] = errors
        in_levels, slopes, in_states = totals.split(sizes), state_slopes.split(sizes), []
        with torch.inference_mode():
            weighted = repeated_product(weight, max(sizes))
            for level in reversed(range(len(sizes))):
                in_gates, in_old = _chained(in_levels[level], slopes[level]).split_with_sizes([gates, len(old)], 1)
                in_states.append(in_gates.flatten(1))
                if level:
                    in_old[:, 0].add_(weighted(in_states[-1]))
                    in_levels[level - 1].index_add_(0, parents[level], in_old[:, :, None])
        in_state = torch.cat(in_states[::-1])
        of_weight = weight_gradient(
            *(with_round_rows(rows, len(weight)).to(weight.dtype) for rows in (old[0], in_state))
        )
        return _chained(totals, input_slopes).flatten(1), of_weight, in_state.sum(0), None, None, None


@torch.enable_grad()
def _slopes(cell: Cell, from_input: Tensor, from_state: Tensor, old: State) -> tuple[Tensor, Tensor]:
    """Of each unit's new state: in `from_input`; and in `from_state`, then `old`. By node, part, cause and unit."""
    causes = [tensor.detach().requires_grad_() for tensor in (from_input, from_state, *old)]
    by_part = [
        torch.autograd.grad(part, causes, torch.ones_like(part), retain_graph=True, materialize_grads=True)
        for part in cell.step(causes[0], causes[1], causes[2:])
    ]
    nodes, width = old[0].shape
    slopes = torch.cat([slope for own in by_part for slope in own], 1).view(nodes, len(old), -1, width)
    gates = from_input.shape[1] // width
    return slopes[:, :, :gates], slopes[:, :, gates:]


def _chained(errors: Tensor, slopes: Tensor) -> Tensor:
    """The chain rule, over the parts of a state."""
    total = errors[:, 0] * slopes[:, 0]
    return total.addcmul_(errors[:, 1], slopes[:, 1]) if errors.shape[1] > 1 else total


def _srn(from_input: Tensor, from_state: Tensor, state: State) -> State:
    return (tanh(from_input + from_state),)


def _gru(from_input: Tensor, from_state: Tensor, state: State) -> State:
    sizes = [2 * state[0].shape[1], state[0].shape[1]]
    input_gates, input_new = from_input.split_with_sizes(sizes, 1)
    state_gates, state_new = from_state.split_with_sizes(sizes, 1)
    reset, update = (input_gates + state_gates).sigmoid().chunk(2, 1)
    return (torch.lerp(tanh(torch.addcmul(input_new, reset, state_new)), state[0], update),)


def _lstm(from_input: Tensor, from_state: Tensor, state: State) -> State:
    write, keep, new, show = (from_input + from_state).chunk(4, 1)
    memory = torch.addcmul(keep.sigmoid() * state[1], write.sigmoid(), tanh(new))
    return show.sigmoid() * tanh(memory), memory


CELLS = {"RNN_TANH": Cell(_srn, 1), "GRU": Cell(_gru, 1), "LSTM": Cell(_lstm, 2)}
