"""Critics: V(s) and Q(s, a), over any network, and linear on features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.rollout import Rollout
from agentzoo.maths.lstd import converging_discount, lstd
from agentzoo.maths.returns import gae, next_values
from agentzoo.models.features import Features
from agentzoo.models.policy import Policy

# About how many batches the running size of a critic's targets remembers.
_SCALE_MEMORY = 100


class LinearValue(nn.Module):
    """A critic's network that is linear on fixed features."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features = features
        self.weight = nn.Parameter(torch.zeros(self.features.size, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        values: Tensor = self.features(inputs) @ self.weight
        return values


class Critic(nn.Module):
    """`critic(observations)` is V, and `critic(observations, actions)` is Q: `[batch]` values.

    It reads raw observations through the policy's normaliser. With `rescale`, the network works in
    units of the running size of its targets, so that one learning rate suits any reward scale.
    """

    units: Tensor
    """What the network's output is multiplied by, and how many batches that has seen."""

    def __init__(self, policy: Policy, network: nn.Module, rescale: bool) -> None:
        super().__init__()
        self.normalizer = policy.normalizer
        self.network = network
        self.choices: list[int] = policy.spaces.actions.counts.tolist()
        self.rescale = rescale
        self.register_buffer("units", torch.tensor([1.0, 0.0]))

    def inputs(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        inputs: Tensor = self.normalizer(observations)
        if actions is None:
            return inputs
        if not self.choices:
            return torch.cat([inputs, actions], -1)
        entries = zip(actions.long().unbind(-1), self.choices, strict=True)
        return torch.cat([inputs, *(functional.one_hot(a, n) for a, n in entries)], -1)

    def forward(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        values: Tensor = self.network(self.inputs(observations, actions)).squeeze(-1)
        return values * self.scale if self.rescale else values

    @property
    def scale(self) -> Tensor:
        return self.units[0].clone()

    @torch.no_grad()
    def advantages(self, rollout: Rollout, gamma: float, lam: float) -> tuple[Tensor, Tensor]:
        """For V: each step's generalised advantage estimate, and the target to fit V to."""
        values = self(rollout.observations)
        following = next_values(rollout, values, self(rollout.next_observations[rollout.cuts]))
        advantages = gae(rollout, values, following, gamma, lam)
        return advantages, advantages + values

    def features(self, observations: Tensor) -> Tensor:
        """What a linear V is linear in."""
        assert isinstance(self.network, LinearValue)
        features: Tensor = self.network.features(self.inputs(observations))
        return features

    @torch.no_grad()
    def solve(self, rollout: Rollout, gamma: float, lam: float, ridge: float) -> None:
        """Fit a linear V to this rollout alone, by LSTD(lambda) (Boyan 2002)."""
        assert isinstance(self.network, LinearValue)
        features, following = map(self.features, (rollout.observations, rollout.next_observations))
        gamma = converging_discount(rollout, features, following, gamma)
        weights = lstd(rollout, features, following, gamma, lam, ridge)
        self.network.weight.copy_(weights[:, None] / self.scale)

    def loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The mean squared error, in the network's units. It also tracks the targets' size."""
        targets = targets.detach()
        if not self.rescale:
            return (values - targets).square().mean()
        scale, batches = self.units.unbind()
        size = targets.double().square().mean().sqrt().float()
        known = size.isfinite() & (size > 0)
        # Averaging logarithms keeps one exploding episode from setting the scale for long.
        tracked = scale * (size / scale) ** (1 / (batches + 1).clamp(max=_SCALE_MEMORY))
        self.units.copy_(torch.where(known, torch.stack([tracked, batches + 1]), self.units))
        return ((values - targets) / self.scale).square().mean()
