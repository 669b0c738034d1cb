"""Rank transforms."""

import torch
from torch import Tensor


def centred_ranks(values: Tensor) -> Tensor:
    """Each value's rank among them all, from -0.5 to 0.5. Equal values share their mean rank."""
    ordered, values = values.flatten().sort().values, values.contiguous()
    below, up_to = (torch.searchsorted(ordered, values, right=right) for right in (False, True))
    return (below + up_to - 1) / (2 * max(len(ordered) - 1, 1)) - 0.5
