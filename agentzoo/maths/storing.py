"""A hint to the compiler of updates."""

from torch import Tensor


def stored(tensor: Tensor) -> Tensor:
    """The same values, which compiled code then keeps, instead of working them out at each use."""
    tensor = tensor.contiguous()
    return tensor.as_strided(tensor.shape, tensor.stride())
