"""Running standardisation of observations."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from agentzoo.data.spaces import Array, Observations
from agentzoo.models.features import SPAN

CLIP = 10.0
SUMS = 5


class Normalizer(nn.Module):
    """Standardises by every observation seen in training. Only the agent's loop updates it.

    A `mild` one never shrinks a column whose episodes start near 0. Large values there come from
    bad policies, such as unstable controllers, and would hide the small ones that matter later.
    """

    sums: Tensor
    """`[SUMS, size]`: each column's count, sum and sum of squares; then the first and last of those
    over episodes' starts."""
    affine: Tensor
    """`[3, size]`: what is subtracted, what that is multiplied by, and where it is clipped."""

    def __init__(
        self,
        observations: Observations,
        enabled: bool | Literal["mild"],
        bounds: Array | None = None,
    ) -> None:
        """A column that has `bounds` is mapped onto the features' span instead, and stays so."""
        super().__init__()
        low, high = np.full((2, observations.size), np.nan) if bounds is None else bounds
        fixed = np.isfinite(high - low)
        self.mild = enabled == "mild"
        self.columns = observations.continuous & bool(enabled) & ~fixed
        self.adapts = bool(self.columns.any())
        self.enabled = self.adapts or bool(fixed.any())
        limits = np.where((self.columns & (not self.mild)) | fixed, CLIP, np.finfo(np.float32).max)
        centres, scales = np.where(
            fixed, [(low + high) / 2, 2 * SPAN / (high - low)], [[0.0], [1.0]]
        )
        affine = np.stack([centres, scales, limits])
        self.register_buffer("sums", torch.zeros(SUMS, observations.size, dtype=torch.float64))
        self.register_buffer("affine", torch.tensor(affine, dtype=torch.float32))

    def forward(self, observations: Tensor) -> Tensor:
        if not self.enabled:
            return observations
        mean, scale, limit = self.affine.unbind()
        return ((observations - mean) * scale).clamp(-limit, limit)
