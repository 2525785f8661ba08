"""Matrix products. With AVX-512 most go through oneDNN, up to three times as fast as MKL on AMD's processors."""

import ctypes
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64")
_HAS_ONLY_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
_HAS_BFLOAT16 = (
    torch.backends.mkldnn.is_available()
    and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    # oneDNN says yes for any AVX-512, and its own emulation runs at less than half the speed of float32.
    and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "bf16"))
)
_LEAST_WORK = 1 << 19
"""Below this many multiplications, oneDNN takes longer to set up than to compute."""
_FEW_ROWS, _MANY_COLUMNS = 256, 4096


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right + bias`, outside autograd. `right` may be stored by rows or by columns."""
    if left.is_cpu and left.dtype == torch.bfloat16 and not _HAS_BFLOAT16:
        # This rounds at the same places as torch's own emulation, with which a step takes ten times as long.
        return product(left.float(), right.float(), None if bias is None else bias.float()).bfloat16()
    if _is_worth_choosing(len(left), right):
        if HAS_ONEDNN and _suits_onednn(right.shape[1]):
            result: Tensor = torch.ops.mkldnn._linear_pointwise.default(left, right.T, bias, "none", [], "")
            return result
        if _suits_blocks(len(left), right.shape[1]):
            result = _by_blocks(right)(left)
            return result if bias is None else result.add_(bias)
    return left @ right if bias is None else torch.addmm(bias, left, right)


def repeated_product(right: Tensor, most_rows: int) -> Callable[[Tensor], Tensor]:
    """For one left side after another, in the precision of `right`. What they share is set up once."""
    if _is_worth_choosing(most_rows, right) and _suits_blocks(most_rows, right.shape[1]):
        return _by_blocks(right)
    return lambda left: product(left.to(right.dtype), right)


def _is_worth_choosing(rows: int, right: Tensor) -> bool:
    return right.is_cpu and right.dtype == torch.float32 and rows * right.numel() >= _LEAST_WORK


def _suits_onednn(columns: int) -> bool:
    """Without AVX-512, MKL is as fast except for a whole vocabulary, and has nothing to compile."""
    return not _HAS_ONLY_AVX2 or columns > _MANY_COLUMNS


def _suits_blocks(rows: int, columns: int) -> bool:
    """Columns that do not share out evenly are left to MKL, so that no thread goes without a block."""
    threads = torch.get_num_threads()
    return not _suits_onednn(columns) and rows <= _FEW_ROWS and threads > 1 and columns % threads == 0


def _by_blocks(right: Tensor) -> Callable[[Tensor], Tensor]:
    """MKL shares a few rows badly among its threads, and does better with a block of columns for each."""
    count = torch.get_num_threads()
    blocks = right.unflatten(1, (count, -1)).transpose(0, 1)
    return lambda left: torch.bmm(left.expand(count, -1, -1), blocks).transpose(0, 1).flatten(1)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`, but for rows alone, and in the precision of `inputs`."""
    if torch.is_grad_enabled() or inputs.dtype != weight.dtype:
        result: Tensor = _Linear.apply(inputs, weight, bias)
        return result
    return product(inputs, weight.T, bias)


def weight_gradient(inputs: Tensor, errors: Tensor) -> Tensor:
    """In float32. On a processor it is stored by columns, which spares a copy of `errors`, the larger of the two."""
    if inputs.is_cpu:
        return product(inputs.T.contiguous() if _suits_onednn(errors.shape[1]) else inputs.T, errors).float().T
    # torch refuses `out_dtype` on a GPU that only emulates bfloat16, such as the T4.
    if inputs.dtype == torch.bfloat16 and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.mm(errors.T, inputs, out_dtype=torch.float32)
    return (errors.T @ inputs).float()


def tanh(inputs: Tensor) -> Tensor:
    """On a processor torch's tanh can take eight times as long as its sigmoid. Small inputs do not repay the calls."""
    if inputs.requires_grad or not inputs.is_cpu or inputs.numel() < 8192:
        return inputs.tanh()
    return (2 * inputs).sigmoid_().mul_(2).sub_(1)


def with_round_rows(matrix: Tensor, columns: int) -> Tensor:
    """For a product with this many columns. oneDNN compiles a kernel for each shape, and batches differ in size."""
    missing = -len(matrix) % max(8, 1 << len(matrix).bit_length() >> 6)
    if missing and matrix.is_cpu and _suits_onednn(columns):
        return functional.pad(matrix, (0, 0, 0, missing))
    return matrix


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    """CUDA copies the array aside at once, so there is no need to wait for the work that is queued."""
    return torch.from_numpy(array).to(device, non_blocking=True)


def aligned(tensor: Tensor, value: float = 0, first: int = 0) -> Tensor:
    """On a GPU, pads the sizes from the `first` on to multiples of 8, which the fast kernels for products need."""
    padding = [amount for size in reversed(tensor.shape[first:]) for amount in (0, -size % 8)]
    return functional.pad(tensor, padding, value=value) if any(padding) and not tensor.is_cpu else tensor


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        weight = weight.to(inputs.dtype)
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight.T, None if bias is None else bias.to(inputs.dtype))

    @staticmethod
    def backward(ctx: Any, errors: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        of_inputs, of_weight, of_bias = ctx.needs_input_grad
        return (
            product(errors, weight) if of_inputs else None,
            weight_gradient(inputs, errors.contiguous()) if of_weight else None,
            errors.sum(0, dtype=torch.float32) if of_bias else None,
        )


def tune_process_for_training() -> None:
    """Settings that hold for a whole process, and so are for one that does nothing but train."""
    # Momentum of rare words decays into denormal numbers, on which processors are many times slower.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # glibc hands large blocks back to the kernel at once, and every step would fault them in again.
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)
