"""Minimum-variance baselines (Peters and Schaal 2008)."""

import torch
from torch import Tensor


def optimal_baseline_gradient(scores: Tensor, rewards: Tensor) -> Tensor:
    """The mean over episodes of `scores * (rewards - b)`, with the best b for each component.

    `scores` is `[episodes, ..., size]` and `rewards` is `[episodes, ...]`. Each episode's b is
    fitted to the others, which keeps the estimate unbiased; where they have no score it is 0.
    """
    scores, rewards = scores.double(), rewards.double()[..., None]
    squares = scores.square()
    weighted = squares * rewards
    others, total = weighted.sum(0) - weighted, squares.sum(0)
    weight = total - squares
    baselines = torch.where(weight > 1e-12 * total, others / weight, 0.0)
    return (scores * (rewards - baselines)).mean(0).float()
