"""REINFORCE (Williams 1992)."""

from typing import Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class ReinforceSettings(az.StochasticSettings):
    net_arch: az.Layers = setting(
        (32,), "The width of each hidden layer.", tune=[[], [32], [32, 32]]
    )
    learning_rate: az.Positive = setting(0.005, "Adam's step size.", tune=(1e-3, 0.1))
    n_episodes: az.Count = setting(16, "Episodes in each update.", tune=(4, 128))
    form: Literal["to_go", "episode"] = setting(
        "to_go", "Credit each action with the rewards after it, or with its episode's."
    )
    baseline: Literal["linear", "mean", "optimal", "none"] = setting(
        "linear", "What is taken off each return."
    )
    degree: az.Whole = setting(2, "The degree of the linear baseline's features.")
    ent_coef: az.NonNegative = setting(0.0, "The weight of the entropy bonus.")
    normalize_advantage: bool = setting(True, "Standardise the returns, less their baseline.")
    discounted_gradient: bool = setting(
        False, "Weight step t by gamma**t, as the true gradient does."
    )

    @model_validator(mode="after")
    def _something_to_compare(self) -> Self:
        if (
            self.n_episodes == 1
            and self.form == "episode"
            and (self.baseline != "none" or self.normalize_advantage)
        ):
            raise ValueError(
                "one episode's return, less a baseline of itself, is 0; raise n_episodes"
            )
        if self.baseline == "optimal" and (self.form != "episode" or self.ent_coef):
            raise ValueError(
                "the optimal baseline is for form='episode' with no ent_coef; see gpomdp"
            )
        return self


class Reinforce(az.Algorithm[ReinforceSettings]):
    """The likelihood-ratio policy gradient, from whole episodes."""

    def setup(self) -> None:
        self.policy = self.make_policy()
        self.features = az.ValueFeatures(self.policy, self.settings.degree)
        self.optimizer = az.Optimizer(self.policy)

    def ask(self) -> az.Episodes:
        return az.Episodes(self.settings.n_episodes)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        gradient = self.estimate(rollout)
        self.optimizer.descend(-gradient, self.settings.learning_rate)
        return {"gradient_norm": gradient.norm()}

    def estimate(self, rollout: az.Rollout) -> Tensor:
        settings = self.settings
        if settings.baseline == "optimal":
            scores = az.CompatibleCritic(self.policy, rollout).segment_scores(
                torch.ones_like(rollout.time)
            )
            returns = (
                az.standardize(rollout.returns) if settings.normalize_advantage else rollout.returns
            )
            return az.optimal_baseline_gradient(scores, returns)
        weights = az.step_weights(rollout, settings.gamma, settings.discounted_gradient)
        advantages = self.advantages(rollout)
        if settings.normalize_advantage:
            advantages = az.standardize(advantages)
        # A whole episode's return is discounted already.
        credit = weights if settings.form == "to_go" else weights[0]
        distribution = self.policy.distribution(rollout.observations)
        gain = (credit * advantages) @ distribution.log_prob(rollout.actions)
        return self.optimizer.gradient(gain + settings.ent_coef * weights @ distribution.entropy())

    def advantages(self, rollout: az.Rollout) -> Tensor:
        settings, whole = self.settings, self.settings.form == "episode"
        returns = rollout.returns.float() if whole else az.returns_to_go(rollout, settings.gamma)
        # A baseline may depend on the state that a return counts from, but on nothing later.
        rows = rollout.time == 0 if whole else slice(None)
        if settings.baseline == "linear":
            features = (
                self.features(rollout.observations[rows])
                if whole
                else self.features.with_time(rollout)
            )
            returns = returns - az.fitted_values(features, returns)
        elif settings.baseline == "mean":
            returns = returns - returns.mean()
        return returns[rollout.segments] if whole else returns


@az.hookimpl
def agentzoo_algorithms() -> list[type[Reinforce]]:
    return [Reinforce]
