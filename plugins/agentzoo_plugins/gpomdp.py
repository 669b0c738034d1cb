"""GPOMDP (Baxter and Bartlett 2001), with the baselines of Peters and Schaal (2008)."""

from typing import Literal

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class GPOMDPSettings(az.StochasticSettings):
    net_arch: az.Layers = setting((), "The width of each hidden layer.", tune=[[], [8], [16]])
    learning_rate: az.Positive = setting(0.03, "Adam's step size.", tune=(3e-3, 0.3))
    n_episodes: az.Several = setting(16, "Episodes in each update.", tune=(4, 128))
    baseline: Literal["optimal", "none"] = setting(
        "optimal", "One for each step and weight, or none."
    )


class GPOMDP(az.Algorithm[GPOMDPSettings]):
    """Credits each reward to the scores of the steps up to it, less a minimum-variance baseline."""

    def setup(self) -> None:
        self.policy = self.make_policy()
        self.optimizer = az.Optimizer(self.policy)

    def ask(self) -> az.Episodes:
        return az.Episodes(self.settings.n_episodes)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        gradient = self.estimate(rollout)
        self.optimizer.descend(-az.unit(gradient), self.settings.learning_rate)
        return {"gradient_norm": gradient.norm()}

    def estimate(self, rollout: az.Rollout) -> Tensor:
        size = 64.0 * rollout.request.count * rollout.horizon * self.policy.size
        az.require_memory(size, "The summed scores of this batch", "Lower n_episodes or net_arch.")
        scores = az.CompatibleCritic(self.policy, rollout).scores()
        # A finished episode keeps its sum and earns 0. Leaving it out would be biased.
        sums = rollout.padded(scores).cumsum(1)
        rewards = rollout.padded(self.settings.gamma**rollout.time * rollout.rewards)
        if self.settings.baseline == "optimal":
            return az.optimal_baseline_gradient(sums, rewards).sum(0)
        return torch.einsum("ntd,nt->d", sums, rewards) / len(sums)


@az.hookimpl
def agentzoo_algorithms() -> list[type[GPOMDP]]:
    return [GPOMDP]
