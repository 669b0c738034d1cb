"""Proximal policy optimisation (Schulman et al. 2017), with the clipped objective."""

from typing import ClassVar

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class PPOSettings(az.StochasticSettings, az.CriticSettings, az.OptimizerSettings):
    per_env_steps: ClassVar[str] = "n_steps"

    activation: az.Activation = setting("relu", "The hidden layers' activation.")
    learning_rate: az.Positive = setting(1e-3, "The optimiser's step size.", tune=(1e-4, 1e-2))
    n_steps: az.Count = setting(128, "Steps of each env in each update.", tune=[32, 64, 128, 256])
    batch_size: az.Several = setting(256, "Steps in each minibatch.", tune=[64, 128, 256, 512])
    n_epochs: az.Count = setting(8, "Passes over each batch.", tune=(2, 20))
    gae_lambda: az.Fraction = setting(0.95, "The decay of the advantages.", tune=(0.7, 1.0))
    clip_range: az.Positive = setting(0.2, "How far a probability ratio may pay.", tune=(0.1, 0.4))
    ent_coef: az.NonNegative = setting(0.0, "The weight of the entropy bonus.")
    vf_coef: az.NonNegative = setting(0.5, "The weight of the critic's loss.")
    max_grad_norm: az.Positive | None = setting(0.5, "Longer gradients are shortened to this.")
    normalize_advantage: bool = setting(True, "Standardise the advantages in each minibatch.")
    target_kl: az.Positive | None = setting(None, "End an update once its KL is 1.5 times this.")


class PPO(az.Algorithm[PPOSettings]):
    """Several passes of minibatch gradient steps on each batch, kept near the policy that acted."""

    def setup(self) -> None:
        self.policy = self.make_policy()
        self.critic = self.make_critic()
        self.optimizer = self.make_optimizer(self.policy, self.critic)

    def ask(self) -> az.Steps:
        return az.Steps(self.settings.n_steps)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        settings = self.settings
        with torch.no_grad():
            log_probs = self.policy.distribution(rollout.observations).log_prob(rollout.actions)
            advantages, targets = self.critic.advantages(
                rollout, settings.gamma, settings.gae_lambda
            )
        steps = torch.column_stack(
            [log_probs, advantages, targets, rollout.actions, rollout.observations]
        )
        for rows in self.random.minibatches(len(rollout), settings.batch_size, settings.n_epochs):
            metrics = self.update(steps.index_select(0, rows))
            if settings.target_kl is not None and metrics["approx_kl"] > 1.5 * settings.target_kl:
                break
        return metrics

    @az.compiled
    def update(self, steps: Tensor) -> az.Metrics:
        settings, size = self.settings, self.spaces.actions.size
        old_log_probs, advantages, targets = steps[:, :3].unbind(1)
        actions, observations = steps[:, 3 : 3 + size], steps[:, 3 + size :]
        if settings.normalize_advantage and len(steps) > 1:
            advantages = az.standardize(advantages)
        distribution = self.policy.distribution(observations)
        # Past the limit a ratio would overflow, and its sample says nothing of this policy.
        log_ratios = (distribution.log_prob(actions) - old_log_probs).clamp(max=20.0)
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        policy_loss = -torch.minimum(ratios * advantages, clipped * advantages).mean()
        value_loss, entropy = (
            self.critic.loss(self.critic(observations), targets),
            distribution.entropy().mean(),
        )
        loss = policy_loss + settings.vf_coef * value_loss - settings.ent_coef * entropy
        self.optimizer.minimize(loss, settings.learning_rate, settings.max_grad_norm)
        return {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": (ratios - 1 - log_ratios).mean(),
        }


@az.hookimpl
def agentzoo_algorithms() -> list[type[PPO]]:
    return [PPO]
