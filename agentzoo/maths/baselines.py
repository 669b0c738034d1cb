"""Minimum-variance baselines (Peters and Schaal 2008)."""

import torch
from torch import Tensor

# Components are taken in blocks of about this many numbers, which stay in the processor's cache.
_BLOCK, _NARROWEST = 1 << 16, 32


def optimal_baseline_gradient(scores: Tensor, rewards: Tensor) -> Tensor:
    """The mean over episodes of `scores * (rewards - b)`, with the best b for each component.

    `scores` is `[episodes, ..., size]` and `rewards` is `[episodes, ...]`. Each episode's b is
    fitted to the others, which keeps the estimate unbiased; where they have no score it is 0.
    """
    blocks = scores.split(max(_BLOCK // rewards.numel(), _NARROWEST), -1)
    return torch.cat([_block_gradient(block, rewards) for block in blocks], -1)


def _block_gradient(scores: Tensor, rewards: Tensor) -> Tensor:
    scores, rewards = scores.double(), rewards.double()[..., None]
    squares = scores.square()
    weighted = squares * rewards
    others, total = weighted.sum(0) - weighted, squares.sum(0)
    weight = total - squares
    baselines = torch.where(weight > 1e-12 * total, others / weight, 0.0)
    return (scores * (rewards - baselines)).mean(0).float()
