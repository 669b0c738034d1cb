"""Least-squares temporal differences."""

import torch
from torch import Tensor

from agentzoo.data.rollout import Rollout
from agentzoo.maths.linear import regress
from agentzoo.maths.returns import discounted_sums


def lstd(
    rollout: Rollout,
    features: Tensor,
    next_features: Tensor,
    gamma: float,
    lam: float,
    ridge: float,
    weights: Tensor | None = None,
) -> Tensor:
    """The x that solves `features @ x = reward + gamma * next_features @ x`, with traces.

    `next_features` may have fewer columns than `features`; the others count as 0. `weights` says
    how much each step enters its trace. The result is float64.
    """
    differences = features.to(torch.float64, copy=True)
    # In these units the ridge treats every feature alike, whatever its size.
    units = differences.square().mean(0).sqrt()
    units = units.clamp(min=1e-6 * units.max() + 1e-30)
    instruments = differences / units if weights is None else differences / units * weights[:, None]
    differences[:, : next_features.shape[1]] -= (
        gamma * next_features * (1 - rollout.terminated[:, None])
    )
    # Summing later rows backward gives the same equations as carrying a trace forward.
    rows = discounted_sums(rollout, differences / units, gamma * lam)
    rewards = discounted_sums(rollout, rollout.rewards.double(), gamma * lam)
    solution: Tensor = regress(rows, rewards, ridge, instruments) / units
    return solution


def converging_discount(
    rollout: Rollout, features: Tensor, next_features: Tensor, gamma: float
) -> float:
    """`gamma`, or a smaller discount if the features grow faster than it shrinks them.

    Under a policy that lets the state blow up, the discounted sum has no finite value. LSTD still
    finds a fixed point, but one of the wrong sign, which would push the policy the wrong way.
    """
    units = features.abs().amax(0).clamp(min=1e-30)
    following = next_features * (1 - rollout.terminated[:, None])
    dynamics = regress(features / units, following / units, ridge=1e-6)
    growth = float(torch.linalg.eigvals(dynamics.nan_to_num(0, 0, 0)).abs().max())
    return gamma / growth if gamma * growth > 1 else gamma
