"""Faster equivalents of some operations, which are swapped in when an update is compiled."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from agentzoo.maths import tanh
from agentzoo.maths.storing import stored

# A side of a matrix is thin below this size.
_THIN = 16
_MOST_TERMS = 8
_LARGEST_SUM = 1 << 16
# From so many multiply-adds, oneDNN's speed outweighs its cost for each call.
_LARGE_PRODUCT = 1 << 22
_WIDE_VECTORS = torch.backends.cpu.get_cpu_capability() == "AVX512"


def _tanh(x: Tensor) -> Any:
    return tanh.clipped_tanh(x.clamp(-tanh.LIMIT, tanh.LIMIT))


def _affine(bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """Apart from the product, adding the bias fuses with the activation and saves a pass."""
    return beta * bias + alpha * (a @ b)


def _product(a: Tensor, b: Tensor) -> Any:
    """The products at a network's first and last layers have a thin side, which BLAS does badly."""
    rows, terms, columns = *a.shape, b.shape[1]
    if 0 < terms <= _MOST_TERMS and columns >= _THIN:
        # Written out, it fuses with what follows.
        a, b = stored(a), stored(b)
        return sum((a[:, i, None] * b[i] for i in range(1, terms)), a[:, :1] * b[0])
    if min(rows, columns) <= 2 and 0 < rows * terms * columns <= _LARGEST_SUM:
        # A sum costs less than the call would. The long side goes last, where it is vectorised.
        if columns <= 2:
            return (stored(a)[:, None] * stored(b.T)).sum(2)
        return (stored(a.T)[:, :, None] * stored(b)[:, None]).sum(0)
    if 2 < columns < _THIN <= rows:
        # MKL takes as long over 4 columns as over 64, but an eighth of that over 4 rows.
        return (b.T @ a.T).T
    large = min(rows, terms, columns) >= _THIN and rows * terms * columns >= _LARGE_PRODUCT
    if large and _WIDE_VECTORS and a.dtype == torch.float32:
        # MKL keeps to AVX2 on AMD's processors, and oneDNN does not.
        return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "")
    return NotImplemented


REWRITES: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.tanh.default: _tanh,
    torch.ops.aten.addmm.default: _affine,
    torch.ops.aten.mm.default: _product,
}


def lowerings() -> dict[Any, Callable[..., Any]]:
    """Inductor's own way to call oneDNN's product insists that one factor is a constant."""
    from torch._inductor.ir import TensorBox
    from torch._inductor.mkldnn_ir import LinearUnary

    def call(*arguments: Any) -> Any:
        return TensorBox.create(LinearUnary.create(*arguments))

    return {torch.ops.mkldnn._linear_pointwise.default: call} if _WIDE_VECTORS else {}
