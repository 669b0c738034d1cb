"""Advantage actor-critic (Mnih et al. 2016), with each of the classic targets."""

import itertools
import math
from typing import ClassVar, Literal

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class A2CSettings(az.StochasticSettings, az.CriticSettings, az.OptimizerSettings):
    per_env_steps: ClassVar[str] = "n_steps"

    gamma: az.Fraction = setting(0.98, "The discount factor.")
    activation: az.Activation = setting("relu", "The hidden layers' activation.")
    learning_rate: az.Positive = setting(1e-3, "The optimiser's step size.", tune=(1e-4, 2e-2))
    n_steps: az.Count = setting(16, "Steps of each env in each update.", tune=[4, 8, 16, 32, 64])
    target: Literal["gae", "both", "baseline", "bootstrap", "monte_carlo", "q", "all_actions"] = (
        setting("gae", "What each score is weighted by.")
    )
    gae_lambda: az.Fraction = setting(0.95, "The decay of the gae target.", tune=(0.7, 1.0))
    lookahead: az.Count | None = setting(
        None, "The n of n-step targets; by default to the batch's end."
    )
    ent_coef: az.NonNegative = setting(0.0, "The weight of the entropy bonus.")
    vf_coef: az.NonNegative = setting(0.5, "The weight of the critic's loss.")
    max_grad_norm: az.Positive | None = setting(0.5, "Longer gradients are shortened to this.")
    normalize_advantage: bool = setting(True, "Standardise the targets in each batch.")
    discounted_gradient: bool = setting(
        False, "Weight step t by gamma**t, as the true gradient does."
    )


class A2C(az.Algorithm[A2CSettings]):
    """One gradient step on actor and critic for each batch of fresh steps."""

    def setup(self) -> None:
        settings = self.settings
        self.policy = self.make_policy()
        self.learns_q = settings.target in ("q", "all_actions")
        self.critic = self.make_critic(of_actions=self.learns_q)
        if settings.target == "all_actions":
            counts = self.spaces.actions.counts.tolist()
            if not counts or math.prod(counts) > 1000:
                raise az.UsageError("target='all_actions' needs discrete actions, 1,000 at most.")
            self.choices = torch.tensor(list(itertools.product(*map(range, counts)))).float()
        self.optimizer = self.make_optimizer(self.policy, self.critic)

    def ask(self) -> az.Steps | az.Episodes:
        if self.settings.target in ("monte_carlo", "baseline"):
            return az.Episodes(self.settings.n_envs)
        return az.Steps(self.settings.n_steps)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        return self.update(rollout, self.draws(rollout))

    def estimate(self, rollout: az.Rollout) -> Tensor:
        policy_loss, _, _ = self.losses(rollout, self.draws(rollout))
        return -self.optimizer.gradient(policy_loss)[: self.policy.size]

    def draws(self, rollout: az.Rollout) -> Tensor | None:
        """A learned Q needs a fresh action wherever an episode was cut."""
        if self.learns_q:
            return self.random.uniform(len(rollout.cuts), self.spaces.actions.size)
        return None

    @az.compiled
    def update(self, rollout: az.Rollout, draws: Tensor | None) -> az.Metrics:
        settings = self.settings
        policy_loss, value_loss, entropy = self.losses(rollout, draws)
        loss = policy_loss + settings.vf_coef * value_loss - settings.ent_coef * entropy
        self.optimizer.minimize(loss, settings.learning_rate, settings.max_grad_norm)
        return {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}

    def losses(self, rollout: az.Rollout, draws: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        settings = self.settings
        values = self.critic(rollout.observations, None if draws is None else rollout.actions)
        credits, value_targets = self.targets(rollout, values.detach(), draws)
        if settings.normalize_advantage and len(rollout) > 1:
            credits = az.standardize(credits)
        weights = az.step_weights(rollout, settings.gamma, settings.discounted_gradient)
        distribution = self.policy.distribution(rollout.observations)
        if settings.target == "all_actions":
            gains = self.expected_values(rollout.observations)
        else:
            gains = credits * distribution.log_prob(rollout.actions)
        policy_loss = -(weights * gains).sum()
        return (
            policy_loss,
            self.critic.loss(values, value_targets),
            (weights * distribution.entropy()).sum(),
        )

    def expected_values(self, observations: Tensor) -> Tensor:
        """Q averaged over every action, whose gradient has no noise from the action taken."""
        count = len(self.choices)
        states, actions = (
            observations.repeat_interleave(count, 0),
            self.choices.repeat(len(observations), 1),
        )
        values = self.critic(states, actions).detach()
        if self.settings.normalize_advantage:
            values = az.standardize((values.view(-1, count) - values[::count, None]).flatten())
        terms: Tensor = self.policy.distribution(states).log_prob(actions).exp() * values
        return terms.view(-1, count).sum(1)

    @torch.no_grad()
    def targets(
        self, rollout: az.Rollout, values: Tensor, draws: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """What each step's score is weighted by, and what the critic is fitted to."""
        target, gamma, n = self.settings.target, self.settings.gamma, self.settings.lookahead
        last = rollout.next_observations[rollout.cuts]
        actions = None if draws is None else self.policy.distribution(last).sample(draws)
        following = az.next_values(rollout, values, self.critic(last, actions))
        if target == "gae":
            advantages = az.gae(rollout, values, following, gamma, self.settings.gae_lambda)
            return advantages, advantages + values
        returns = az.n_step_returns(
            rollout, values, following, gamma, None if target == "baseline" else n
        )
        if target == "monte_carlo":
            return az.returns_to_go(rollout, gamma), returns
        return {"bootstrap": returns, "q": values}.get(target, returns - values), returns


@az.hookimpl
def agentzoo_algorithms() -> list[type[A2C]]:
    return [A2C]
