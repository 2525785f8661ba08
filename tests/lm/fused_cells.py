"""torch has its fused cells for GPUs alone. These stand in on a processor, so that the code around them runs there."""

from unittest import mock

import torch

from gardenpath.lm.recurrence import CELLS


def gru(from_input, from_state, old):
    return *CELLS["GRU"].step(from_input, from_state, [old]), torch.cat([from_input, from_state, old], 1)


def gru_back(errors, kept, _has_bias):
    width = errors.shape[1]
    _, back = torch.func.vjp(lambda *causes: gru(*causes)[0], *kept.split([3 * width, 3 * width, width], 1))
    return *back(errors), None, None


def lstm(from_input, from_state, memory):
    return *CELLS["LSTM"].step(from_input, from_state, [None, memory]), from_input + from_state


def lstm_back(errors, in_memory, old_memory, _memory, kept, _has_bias):
    _, back = torch.func.vjp(lambda gates, old: lstm(gates, 0, old)[:2], kept, old_memory)
    return *back((errors, torch.zeros_like(errors) if in_memory is None else in_memory)), None


def stand_ins():
    return mock.patch.multiple(
        torch.ops.aten,
        _thnn_fused_gru_cell=gru,
        _thnn_fused_gru_cell_backward=gru_back,
        _thnn_fused_lstm_cell=lstm,
        _thnn_fused_lstm_cell_backward_impl=lstm_back,
    )
