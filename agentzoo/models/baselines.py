"""Values that are linear in fixed features, and so are fitted to one batch in closed form."""

import torch
from torch import Tensor, nn

from agentzoo.data.rollout import Rollout
from agentzoo.maths.linear import regress
from agentzoo.models.features import Polynomial
from agentzoo.models.policy import Policy


class ValueFeatures(nn.Module):
    """Polynomials of the normalised observation, up to `degree`. The first is a constant."""

    def __init__(self, policy: Policy, degree: int) -> None:
        super().__init__()
        self.normalizer = policy.normalizer
        observations = policy.spaces.observations
        # Products of indicators for one variable are the indicators again, or zero.
        if observations.is_finite:
            degree = min(degree, 1)
        self.polynomial = Polynomial(observations.size, degree)
        self.size = self.polynomial.size

    def forward(self, observations: Tensor) -> Tensor:
        features: Tensor = self.polynomial(self.normalizer(observations))
        return features

    def with_time(self, rollout: Rollout) -> Tensor:
        """For returns that stop at a time limit, and so depend on how much time is left."""
        time = rollout.time[:, None] / rollout.horizon
        return torch.cat([self(rollout.observations), time, time**2, time**3], 1)


def fitted_values(features: Tensor, targets: Tensor) -> Tensor:
    """The least-squares fit of `targets` on `features`, at the same rows."""
    features = features.double()
    features = features / features.abs().amax(0).clamp(min=1e-30)
    return (features @ regress(features, targets, ridge=1e-8)).to(targets.dtype)
