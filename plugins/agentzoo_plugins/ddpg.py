"""Deep deterministic policy gradient (Silver et al. 2014; Lillicrap et al. 2016)."""

from typing import TypeVar

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class DDPGSettings(az.OffPolicySettings, az.CriticSettings, az.OptimizerSettings):
    learning_rate: az.Positive = setting(1e-3, "The optimiser's step size.", tune=(1e-4, 1e-2))
    tau: az.Fraction = setting(0.02, "How far the targets move at each update.", tune=(0.002, 0.1))
    noise_std: az.NonNegative = setting(
        0.1, "Exploration noise; actions span -1 to 1.", tune=(0.05, 0.6)
    )
    noise_memory: az.Fraction = setting(
        0.0, "The correlation of successive noise; above 0 it is an Ornstein-Uhlenbeck process."
    )


S = TypeVar("S", bound=DDPGSettings)


class DeterministicActorCritic(az.OffPolicy[S]):
    """DDPG for any settings that extend its own, so that a variant can subclass it."""

    actions = ("continuous",)

    def setup(self) -> None:
        super().setup()
        self.policy = self.make_policy("squashed")
        self.critic = self.make_critic(of_actions=True)
        self.policy_target, self.critic_target = az.Target(self.policy), az.Target(self.critic)
        self.policy_optimizer = self.make_optimizer(self.policy)
        self.critic_optimizer = self.make_optimizer(self.critic)
        self.drift = torch.zeros(self.settings.n_envs, self.spaces.actions.size)

    def explore(self, count: int) -> az.Steps:
        settings, memory = self.settings, self.settings.noise_memory
        if not memory:
            return az.Steps(count, noise_std=settings.noise_std)
        noise = self.random.normal(settings.n_envs, count, self.spaces.actions.size)
        drift = self.drift if len(self.drift) == len(noise) else 0.0
        for t in range(count):
            drift = noise[:, t] = (
                memory * drift + (1 - memory**2) ** 0.5 * settings.noise_std * noise[:, t]
            )
        return az.Steps(count, noise=noise)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        request = rollout.request
        if (
            self.settings.noise_memory
            and isinstance(request, az.Steps)
            and request.noise is not None
        ):
            self.drift = request.noise[:, -1].clone()
        return super().tell(rollout)

    def learn_from(self, batch: az.Transitions) -> az.Metrics:
        return self.update(batch)

    @az.compiled
    def update(self, batch: az.Transitions) -> az.Metrics:
        following = self.critic_target(
            batch.next_observations, self.policy_target(batch.next_observations)
        )
        targets = batch.rewards + batch.discounts(self.settings.gamma) * following
        critic_loss = self.critic.loss(self.critic(batch.observations, batch.actions), targets)
        self.critic_optimizer.minimize(critic_loss, self.settings.learning_rate)
        return {"critic_loss": critic_loss} | self.update_actor(batch)

    def actor_loss(self, observations: Tensor) -> Tensor:
        values: Tensor = self.critic(observations, self.policy(observations))
        return -(values / self.critic.sizes(values)).mean()

    def update_actor(self, batch: az.Transitions) -> az.Metrics:
        settings, loss = self.settings, self.actor_loss(batch.observations)
        self.policy_optimizer.minimize(loss, settings.learning_rate)
        self.policy_target.follow(self.policy, settings.tau)
        self.critic_target.follow(self.critic, settings.tau)
        return {"actor_loss": loss}


class DDPG(DeterministicActorCritic[DDPGSettings]):
    """A deterministic actor that climbs a Q critic, which learns from replayed steps."""


@az.hookimpl
def agentzoo_algorithms() -> list[type[DDPG]]:
    return [DDPG]
