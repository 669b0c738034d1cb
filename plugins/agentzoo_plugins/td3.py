"""Twin delayed DDPG (Fujimoto et al. 2018)."""

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting
from agentzoo_plugins.ddpg import DDPGSettings, DeterministicActorCritic


class TD3Settings(DDPGSettings):
    policy_delay: az.Count = setting(2, "Critic updates for each of the actor's.")
    target_policy_noise: az.NonNegative = setting(
        0.2, "Noise on the target's action.", tune=(0.05, 0.4)
    )
    target_noise_clip: az.NonNegative = setting(0.5, "The limit of that noise.")


class TD3(DeterministicActorCritic[TD3Settings]):
    """DDPG with the lower of two critics as its target, noise on that, and a slower actor."""

    def setup(self) -> None:
        super().setup()
        self.twin = self.make_critic(of_actions=True)
        self.twin_target = az.Target(self.twin)
        self.critic_optimizer = self.make_optimizer(self.critic, self.twin)

    def learn_from(self, batch: az.Transitions) -> az.Metrics:
        noise = self.random.normal(len(batch), self.spaces.actions.size)
        return self.update_twins(
            batch, noise, (self.gradient_steps_taken + 1) % self.settings.policy_delay == 0
        )

    @az.compiled
    def update_twins(self, batch: az.Transitions, noise: Tensor, actor_is_due: bool) -> az.Metrics:
        settings, after = self.settings, batch.next_observations
        noise = (settings.target_policy_noise * noise).clamp(
            -settings.target_noise_clip, settings.target_noise_clip
        )
        actions = self.policy.clip(self.policy_target(after) + noise)
        following = torch.minimum(
            self.critic_target(after, actions), self.twin_target(after, actions)
        )
        targets = batch.rewards + batch.discounts(settings.gamma) * following
        first, second = (
            q.loss(q(batch.observations, batch.actions), targets) for q in (self.critic, self.twin)
        )
        self.critic_optimizer.minimize(first + second, settings.learning_rate)
        if not actor_is_due:
            return {"critic_loss": first + second}
        self.twin_target.follow(self.twin, settings.tau)
        return {"critic_loss": first + second} | self.update_actor(batch)


@az.hookimpl
def agentzoo_algorithms() -> list[type[TD3]]:
    return [TD3]
