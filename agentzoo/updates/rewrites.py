"""Faster equivalents of some operations, which are swapped in when an update is compiled."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from agentzoo.maths import tanh


def _tanh(x: Tensor) -> Any:
    return tanh.clipped_tanh(x.clamp(-tanh.LIMIT, tanh.LIMIT))


def _affine(bias: Tensor, a: Tensor, b: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    """Apart from the product, adding the bias fuses with the activation and saves a pass."""
    return beta * bias + alpha * (a @ b)


REWRITES: dict[Any, Callable[..., Any]] = {
    torch.ops.aten.tanh.default: _tanh,
    torch.ops.aten.addmm.default: _affine,
}
