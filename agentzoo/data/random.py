"""The private random generator that each algorithm draws from."""

import numpy as np
import torch
from torch import Tensor

from agentzoo.system import require_memory

_CPU = torch.device("cpu")


def derive_seed(seed: int, purpose: str) -> int:
    """An independent 63-bit seed for each use of a run's seed."""
    words = np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)
    return int(words[0]) >> 1


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """A CPU tensor on `device`. Unless its memory is pinned, a copy waits for the GPU's queue."""
    if device == _CPU:
        return tensor
    return tensor.pin_memory().to(device, non_blocking=True)


class Random:
    """Draws on the CPU, so that a seed gives the same numbers on every device."""

    def __init__(self, seed: int, device: torch.device | str = "cpu") -> None:
        self.generator = torch.Generator().manual_seed(seed)
        self.device = torch.device(device)

    def normal(self, *shape: int) -> Tensor:
        # A population is held about four times over: noise, candidates and their copies.
        size = 16.0 * torch.Size(shape).numel()
        require_memory(size, "Drawing so many numbers", "Lower population or net_arch.")
        return upload(torch.randn(shape, generator=self.generator), self.device)

    def uniform(self, *shape: int) -> Tensor:
        require_memory(
            16.0 * torch.Size(shape).numel(), "Drawing so many numbers", "Lower population."
        )
        return upload(torch.rand(shape, generator=self.generator), self.device)

    def integers(self, below: int, *shape: int) -> Tensor:
        return upload(torch.randint(below, shape, generator=self.generator), self.device)

    def minibatches(self, rows: int, size: int, passes: int) -> Tensor:
        """`[minibatches, size]` row numbers, shuffled for each pass.

        All have one size, so that they share compiled code; the last wraps round to the first rows.
        """
        size = min(size, rows)
        orders = torch.cat([torch.randperm(rows, generator=self.generator) for _ in range(passes)])
        return upload(
            torch.cat([orders, orders[: -len(orders) % size]]).view(-1, size), self.device
        )

    def seeds(self, count: int) -> Tensor:
        """Episode seeds, on the CPU. None of them is one that evaluation uses."""
        return torch.randint(2**32, 2**63 - 1, (count,), generator=self.generator)
