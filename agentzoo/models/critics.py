"""Critics: V(s) and Q(s, a), over any network, and linear on features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.rollout import Rollout
from agentzoo.maths.lstd import converging_discount, lstd
from agentzoo.maths.returns import gae, next_values
from agentzoo.models.features import Features
from agentzoo.models.policy import Policy

# The network's output is kept within this, so that values stay below 1e13.
_LARGEST_OUTPUT = 30.0
# An error counts in full up to this many times the value's own size.
_LARGEST_RELATIVE_ERROR = 5.0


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

    It reads raw observations through the policy's normaliser. With `rescale`, the network reads
    the asinh of its inputs and gives the asinh of the value, and errors count relative to the
    value. So one learning rate suits any reward scale, and a few exploding episodes cannot drown
    the rest. A `LinearValue` is never rescaled, since it would no longer be linear.
    """

    def __init__(self, policy: Policy, network: nn.Module, rescale: bool) -> None:
        super().__init__()
        self.normalizer = policy.normalizer
        self.network = network
        self.choices: list[int] = policy.spaces.actions.counts.tolist()
        self.rescale = rescale and not isinstance(network, LinearValue)

    def inputs(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        inputs: Tensor = self.normalizer(observations)
        if actions is None:
            return inputs
        if not self.choices:
            return torch.cat([inputs, actions], -1)
        entries = zip(actions.long().unbind(-1), self.choices, strict=True)
        return torch.cat([inputs, *(functional.one_hot(a, n) for a, n in entries)], -1)

    def forward(self, observations: Tensor, actions: Tensor | None = None) -> Tensor:
        inputs = self.inputs(observations, actions)
        if self.rescale:
            outputs: Tensor = self.network(inputs.asinh()).squeeze(-1)
            # Held back without losing its gradient, so that it can still return.
            excess = (outputs - outputs.clamp(-_LARGEST_OUTPUT, _LARGEST_OUTPUT)).detach()
            return (outputs - excess).sinh()
        values: Tensor = self.network(inputs).squeeze(-1)
        return values

    def sizes(self, values: Tensor) -> Tensor | float:
        """What a loss on each of these values should be divided by."""
        return (1 + values.detach().square()).sqrt() if self.rescale else 1.0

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
        self.network.weight.copy_(weights[:, None])

    def loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The mean squared error, relative to `sizes`."""
        errors = (values - targets.detach()) / self.sizes(values)
        if not self.rescale:
            return errors.square().mean()
        counted = errors.detach().clamp(-_LARGEST_RELATIVE_ERROR, _LARGEST_RELATIVE_ERROR)
        return (counted * (2 * errors - counted)).mean()
