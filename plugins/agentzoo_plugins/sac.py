"""Soft actor-critic (Haarnoja et al. 2018), with a learned temperature."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

import agentzoo as az
from agentzoo import setting


class SACSettings(
    az.OffPolicySettings, az.StochasticSettings, az.CriticSettings, az.OptimizerSettings
):
    learning_rate: az.Positive = setting(1e-3, "The optimiser's step size.", tune=(1e-4, 1e-2))
    tau: az.Fraction = setting(0.02, "How far the targets move at each update.", tune=(0.002, 0.1))
    ent_coef: az.Positive | Literal["auto"] = setting(
        "auto", "The weight of entropy; auto learns it."
    )
    ent_coef_init: az.Positive = setting(1.0, "Where a learned one starts.", tune=(0.01, 1.0))
    target_entropy: float | None = setting(
        None, "What it aims at; by default minus the action's size."
    )
    log_std_init: float = setting(0.0, "The first log standard deviation, before tanh.")
    std: Literal["free", "fixed", "state"] = setting(
        "state", "Where the standard deviation comes from."
    )
    squash: bool = setting(True, "Pass samples through tanh at the bounds, instead of clipping.")


class SAC(az.OffPolicy[SACSettings]):
    """A stochastic actor that climbs the lower of two critics, plus its own entropy."""

    actions = ("continuous",)

    def setup(self) -> None:
        super().setup()
        self.policy = self.make_policy()
        self.critic, self.twin = (
            self.make_critic(of_actions=True),
            self.make_critic(of_actions=True),
        )
        self.critic_target, self.twin_target = az.Target(self.critic), az.Target(self.twin)
        self.temperature = Temperature(self.settings.ent_coef_init)
        self.policy_optimizer = self.make_optimizer(self.policy, self.temperature)
        self.critic_optimizer = self.make_optimizer(self.critic, self.twin)

    def explore(self, count: int) -> az.Steps:
        return az.Steps(count)

    def learn_from(self, batch: az.Transitions) -> az.Metrics:
        return self.update(batch, self.random.normal(2, len(batch), self.spaces.actions.size))

    def sample(self, observations: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        distribution = self.policy.distribution(observations)
        assert isinstance(distribution, az.Normal)
        return distribution.reparameterized(noise)

    @az.compiled
    def update(self, batch: az.Transitions, noise: Tensor) -> az.Metrics:
        settings, now, after = self.settings, batch.observations, batch.next_observations
        learned = isinstance(settings.ent_coef, str)
        alpha = (
            self.temperature.log.detach().exp() if learned else torch.as_tensor(settings.ent_coef)
        )
        with torch.no_grad():
            actions, log_probs = self.sample(after, noise[0])
            following = torch.minimum(
                self.critic_target(after, actions), self.twin_target(after, actions)
            )
            targets = batch.rewards + batch.discounts(settings.gamma) * (
                following - alpha * log_probs
            )
        first, second = (q.loss(q(now, batch.actions), targets) for q in (self.critic, self.twin))
        self.critic_optimizer.minimize((first + second) / 2, settings.learning_rate)

        actions, log_probs = self.sample(now, noise[1])
        values = torch.minimum(self.critic(now, actions), self.twin(now, actions))
        actor_loss = ((alpha * log_probs - values) / self.critic.sizes(values)).mean()
        entropy = -log_probs.detach().mean()
        wanted = -actions.shape[1] if settings.target_entropy is None else settings.target_entropy
        temperature_loss = self.temperature.log * (entropy - wanted) * learned
        self.policy_optimizer.minimize(actor_loss + temperature_loss, settings.learning_rate)
        self.critic_target.follow(self.critic, settings.tau)
        self.twin_target.follow(self.twin, settings.tau)
        return {
            "critic_loss": (first + second) / 2,
            "actor_loss": actor_loss,
            "entropy": entropy,
            "ent_coef": alpha,
        }


class Temperature(nn.Module):
    def __init__(self, first: float) -> None:
        super().__init__()
        self.log = nn.Parameter(torch.tensor(math.log(first)))


@az.hookimpl
def agentzoo_algorithms() -> list[type[SAC]]:
    return [SAC]
