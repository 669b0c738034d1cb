"""Distributions over a batch of action vectors, with far less overhead than torch's own."""

import math
from abc import ABC, abstractmethod
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

_NEARLY_ONE = 1 - 2**-24
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Distribution(ABC):
    """Each method gives one number for each row, summed over the entries of the action."""

    @abstractmethod
    def log_prob(self, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self) -> Tensor: ...

    @abstractmethod
    def kl(self, other: Self) -> Tensor:
        """KL(self || other)."""

    @abstractmethod
    def sample(self, uniform: Tensor) -> Tensor:
        """The actions that `uniform` picks: one number in [0, 1) for each entry of each action."""


class Categorical(Distribution):
    """An independent softmax for each entry of the action."""

    def __init__(self, logits: Tensor, counts: list[int]) -> None:
        self.log_probs = [group.log_softmax(-1) for group in logits.split(counts, -1)]

    def log_prob(self, actions: Tensor) -> Tensor:
        chosen = actions.long().split(1, -1)
        return _total([logs.gather(-1, a) for logs, a in zip(self.log_probs, chosen, strict=True)])

    def entropy(self) -> Tensor:
        return -_total([logs.exp() * logs for logs in self.log_probs])

    def kl(self, other: Self) -> Tensor:
        pairs = zip(self.log_probs, other.log_probs, strict=True)
        return _total([ours.exp() * (ours - theirs) for ours, theirs in pairs])

    def sample(self, uniform: Tensor) -> Tensor:
        pairs = zip(self.log_probs, uniform.split(1, -1), strict=True)
        passed = [(logs.exp().cumsum(-1)[..., :-1] <= u).sum(-1) for logs, u in pairs]
        return torch.stack(passed, -1).to(uniform.dtype)


class Normal(Distribution):
    """A Gaussian with a diagonal covariance."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def log_prob(self, actions: Tensor) -> Tensor:
        errors = (actions - self.mean) * (-self.log_std).exp()
        return (-0.5 * errors.square() - (self.log_std + _LOG_ROOT_TWO_PI)).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + _LOG_ROOT_TWO_PI)).sum(-1).expand(self.mean.shape[:-1])

    def kl(self, other: Self) -> Tensor:
        log_ratio = self.log_std - other.log_std
        gap = (self.mean - other.mean) * (-other.log_std).exp()
        return (0.5 * ((2 * log_ratio).expm1() + gap.square()) - log_ratio).sum(-1)

    def sample(self, uniform: Tensor) -> Tensor:
        noise: Tensor = torch.special.ndtri(uniform.clamp(min=2**-25))
        return self.mean + self.log_std.exp() * noise

    def reparameterized(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The actions for standard normal `noise`, and their log-probabilities, with gradients."""
        log_probs = (-0.5 * noise.square() - (self.log_std + _LOG_ROOT_TWO_PI)).sum(-1)
        return self.mean + self.log_std.exp() * noise, log_probs


class SquashedNormal(Normal):
    """A Gaussian whose `squashed` entries pass through tanh.

    That leaves the KL divergence as it is. `entropy` has no closed form, so it is the Gaussian's.
    """

    def __init__(self, mean: Tensor, log_std: Tensor, squashed: Tensor) -> None:
        super().__init__(mean, log_std)
        self.squashed = squashed

    def log_prob(self, actions: Tensor) -> Tensor:
        before = torch.where(
            self.squashed, actions.clamp(-_NEARLY_ONE, _NEARLY_ONE).atanh(), actions
        )
        return super().log_prob(before) - self._log_slope(before)

    def sample(self, uniform: Tensor) -> Tensor:
        before = super().sample(uniform)
        return torch.where(self.squashed, before.tanh(), before)

    def reparameterized(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        before, log_probs = super().reparameterized(noise)
        return torch.where(self.squashed, before.tanh(), before), log_probs - self._log_slope(
            before
        )

    def _log_slope(self, before: Tensor) -> Tensor:
        """log(1 - tanh(x)**2), in a form that stays finite."""
        return (2 * (math.log(2) - before - functional.softplus(-2 * before)) * self.squashed).sum(
            -1
        )


def _total(groups: list[Tensor]) -> Tensor:
    return (groups[0] if len(groups) == 1 else torch.cat(groups, -1)).sum(-1)
