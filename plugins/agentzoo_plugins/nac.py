"""Natural actor-critic (Peters and Schaal 2008)."""

from typing import ClassVar, Literal, TypeVar

from torch import Tensor

import agentzoo as az
from agentzoo import setting

# LSTD-Q costs the square of the policy's size for each step.
_LARGEST_FOR_LSTD = 150


class NACSettings(az.StochasticSettings, az.CriticSettings):
    per_env_steps: ClassVar[str] = "n_steps"

    net_arch: az.Layers = setting((), "The width of each hidden layer.", tune=[[], [16], [32, 32]])
    critic: az.NetworkChoice = setting(
        "linear", "A linear one is solved in closed form; others by Adam."
    )
    critic_net_arch: az.Layers | None = setting((64, 64), "The critic's layers, if it has any.")
    n_steps: az.Count = setting(128, "Steps of each env in each update.", tune=[32, 64, 128, 256])
    target_kl: az.Positive = setting(
        0.01, "The mean KL divergence of each step.", tune=(0.002, 0.2)
    )
    gae_lambda: az.Fraction = setting(0.9, "The decay of traces and advantages.", tune=(0.5, 1.0))
    solver: Literal["auto", "lstd", "matrix_free"] = setting(
        "auto", "auto is lstd for a linear critic and a policy of up to 150 weights."
    )
    ridge: az.Positive = setting(1e-6, "LSTD's ridge, relative to its matrix's diagonal.")
    cg_damping: az.Positive = setting(0.1, "The Fisher matrix's ridge, likewise.", tune=(1e-3, 1.0))
    cg_max_steps: az.Count = setting(10, "Conjugate-gradient steps.")
    learning_rate: az.Positive = setting(
        3e-3, "Adam's step size for the critic.", tune=(3e-4, 1e-2)
    )
    n_critic_updates: az.Count = setting(5, "Passes over the batch for the critic.", tune=(1, 10))
    batch_size: az.Count = setting(256, "Steps in each of the critic's minibatches.")
    discounted_gradient: bool = setting(
        False, "Weight step t by gamma**t, as the true gradient does."
    )


S = TypeVar("S", bound=NACSettings)


class NaturalActorCritic(az.Algorithm[S]):
    """NAC for any settings that extend its own, so that a variant can subclass it."""

    natural = True

    def setup(self) -> None:
        settings = self.settings
        self.policy = self.make_policy()
        self.critic = self.make_critic()
        self.linear = isinstance(self.critic.network, az.LinearValue)
        self.optimizer = az.Optimizer(self.critic)
        if settings.solver == "lstd" and not self.linear:
            raise az.UsageError(
                "solver='lstd' fits V in the same equations, so it needs a linear critic."
            )

    def ask(self) -> az.Steps:
        return az.Steps(self.settings.n_steps)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        compatible = self.compatible(rollout)
        kl = compatible.step(self.direction(compatible), self.settings.target_kl)
        return {"kl": kl}

    def estimate(self, rollout: az.Rollout) -> Tensor:
        return self.direction(self.compatible(rollout))

    def compatible(self, rollout: az.Rollout) -> az.CompatibleCritic:
        weights = az.step_weights(rollout, self.settings.gamma, self.settings.discounted_gradient)
        return az.CompatibleCritic(self.policy, rollout, weights)

    def direction(self, compatible: az.CompatibleCritic) -> Tensor:
        """The compatible critic's weights, which are the natural gradient."""
        settings, rollout = self.settings, compatible.rollout
        small = self.linear and self.policy.size <= _LARGEST_FOR_LSTD
        if settings.solver == "lstd" or (settings.solver == "auto" and small):
            now, after = map(
                self.critic.features, (rollout.observations, rollout.next_observations)
            )
            gamma = az.converging_discount(rollout, now, after, settings.gamma)
            return compatible.fit_lstd(now, after, gamma, settings.gae_lambda, settings.ridge)
        return compatible.fit_advantages(
            self.advantages(rollout), settings.cg_damping, settings.cg_max_steps
        )

    def advantages(self, rollout: az.Rollout) -> Tensor:
        settings = self.settings
        if self.linear:
            self.critic.solve(rollout, settings.gamma, settings.gae_lambda, settings.ridge)
        advantages, targets = self.critic.advantages(rollout, settings.gamma, settings.gae_lambda)
        if not self.linear:
            for rows in self.random.minibatches(
                len(rollout), settings.batch_size, settings.n_critic_updates
            ):
                self.fit_critic(rollout.observations[rows], targets[rows])
        return advantages - advantages.mean()

    @az.compiled
    def fit_critic(self, observations: Tensor, targets: Tensor) -> az.Metrics:
        self.optimizer.minimize(
            self.critic.loss(self.critic(observations), targets), self.settings.learning_rate
        )
        return {}


class NAC(NaturalActorCritic[NACSettings]):
    """Steps of a set KL divergence along the natural gradient, from a compatible critic."""


@az.hookimpl
def agentzoo_algorithms() -> list[type[NAC]]:
    return [NAC]
