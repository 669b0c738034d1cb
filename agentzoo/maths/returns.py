"""Returns and advantages. Inputs and results have one entry for each row of a rollout."""

import torch
from torch import Tensor

from agentzoo.data.rollout import Rollout


def shift(values: Tensor, by: int = 1) -> Tensor:
    """`values[t + by]` at each t, and 0 past the end."""
    return torch.cat([values[by:], torch.zeros_like(values[:by])])


def discounted_sums(
    rollout: Rollout, values: Tensor, discount: float, window: int | None = None
) -> Tensor:
    """The sum of `discount**k * values[t + k]` over the rest of t's segment, for k < `window`.

    `values` is `[steps]` or `[steps, n]`. Sums over 2, 4, 8... steps are built from each other,
    so the work is a few whole-table operations, which suit every device and the compiler.
    """
    carry = (discount * (1 - rollout.ends)).to(values.dtype).view(-1, *[1] * (values.ndim - 1))
    if window is None or window >= rollout.horizon:
        window = 1 << (rollout.horizon - 1).bit_length()
    total, span = None, 1
    while True:
        if window & span:
            total = values if total is None else values + carry * shift(total, span)
        if 2 * span > window:
            assert total is not None
            return total
        values, carry = values + carry * shift(values, span), carry * shift(carry, span)
        span *= 2


def returns_to_go(rollout: Rollout, gamma: float) -> Tensor:
    """The discounted sum of the rewards from each step on. Nothing is added at a cut."""
    return discounted_sums(rollout, rollout.rewards, gamma)


def next_values(rollout: Rollout, values: Tensor, cut_values: Tensor) -> Tensor:
    """The value of what follows each step: 0 after termination, `cut_values` at `rollout.cuts`."""
    return shift(values).index_put((rollout.cuts,), cut_values) * (1 - rollout.terminated)


def gae(rollout: Rollout, values: Tensor, following: Tensor, gamma: float, lam: float) -> Tensor:
    """Generalised advantage estimates (Schulman et al. 2016); `following` is `next_values`."""
    return discounted_sums(rollout, rollout.rewards + gamma * following - values, gamma * lam)


def n_step_returns(
    rollout: Rollout, values: Tensor, following: Tensor, gamma: float, n: int | None = None
) -> Tensor:
    """Up to `n` discounted rewards, plus the discounted value of the state after them."""
    # The values between the first and the last cancel in a sum of TD errors.
    errors = rollout.rewards + gamma * following - values
    return values + discounted_sums(rollout, errors, gamma, n)


def step_weights(rollout: Rollout, gamma: float, discounted: bool) -> Tensor:
    """Each step's weight in a policy gradient.

    If `discounted`, `gamma**t` over the number of episodes, which gives the true gradient of the
    discounted return. Otherwise a plain mean over steps, which often learns better (Thomas 2014).
    """
    if discounted:
        return gamma**rollout.time / (rollout.time == 0).sum().clamp(min=1)
    return torch.full_like(rollout.time, 1 / len(rollout))


def standardize(values: Tensor) -> Tensor:
    """Zero mean and unit variance; zeros if all the values are equal."""
    # Taking one entry off first makes equal values exactly 0, however their mean would round.
    shifted = values - values[0]
    centred = shifted - shifted.mean()
    centred = centred / centred.abs().max().clamp(min=1e-30)
    return centred / centred.square().mean().sqrt().clamp(min=1e-30)
