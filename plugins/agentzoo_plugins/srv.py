"""Stochastic real-valued units (Gullapalli 1990)."""

import math
from typing import ClassVar

from torch import Tensor

import agentzoo as az
from agentzoo import setting


class SRVSettings(az.OptimizerSettings):
    per_env_steps: ClassVar[str] = "n_steps"

    gamma: az.Fraction = setting(0.9, "The discount factor; 0 for immediate rewards.")
    net_arch: az.Layers = setting(
        (32,), "The width of each hidden layer.", tune=[[], [32], [64, 64]]
    )
    activation: az.Activation = setting("relu", "The hidden layers' activation.")
    learning_rate: az.Positive = setting(0.003, "The step size of the mean.", tune=(3e-4, 0.03))
    critic_rate: az.Positive = setting(1.0, "The value's step size, as a multiple of that.")
    n_steps: az.Count = setting(16, "Steps of each env in each update.", tune=[1, 4, 16])
    max_value: float = setting(0.0, "A bound on the value; with gamma 0, on the reward.")
    std_slope: az.Positive = setting(
        0.2, "The noise for each unit that the value falls short.", tune=(0.01, 1.0)
    )
    min_std: az.Positive = setting(0.05, "The least noise; actions span -1 to 1.", tune=(0.01, 0.3))
    max_std: az.Positive = setting(0.3, "The most noise, and the first.")


class SRV(az.Algorithm[SRVSettings]):
    """A Gaussian actor whose noise shrinks as the value that it expects nears a known bound."""

    actions = ("continuous",)

    def setup(self) -> None:
        s = self.settings
        # The noise is linear in the value, so one output of the policy serves as both.
        head = az.Gaussian(
            self.spaces.actions,
            math.log(s.max_std),
            "state",
            "identity",
            s.min_std,
            ceiling=s.max_std,
        )
        self.policy, self._first_std = self.make_policy(head), head.offset
        self.optimizer = self.make_optimizer(self.policy)

    def ask(self) -> az.Steps:
        return az.Steps(self.settings.n_steps)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        return self.update(rollout)

    def values(self, outputs: Tensor) -> Tensor:
        """Each entry of the action is a unit with its own estimate: `[steps, action size]`."""
        noise = outputs[:, self.spaces.actions.size :] + self._first_std
        return self.settings.max_value - noise / self.settings.std_slope

    @az.compiled
    def update(self, rollout: az.Rollout) -> az.Metrics:
        settings, outputs = self.settings, self.policy.outputs(rollout.observations)
        values, following = (
            self.values(outputs),
            self.values(self.policy.outputs(rollout.next_observations)),
        )
        discounts = settings.gamma * (1 - rollout.terminated)
        errors = (rollout.rewards[:, None] + discounts[:, None] * following - values).detach()
        distribution = self.policy.head.distribution(outputs)
        assert isinstance(distribution, az.Normal)
        noise = ((rollout.actions - distribution.mean) / distribution.log_std.exp()).detach()
        # This factor makes a step of SGD move the value by critic_rate * learning_rate * error.
        value_rate = settings.critic_rate * settings.std_slope**2
        gain = (errors * (noise * distribution.mean + value_rate * values)).sum(1).mean()
        self.optimizer.minimize(-gain, settings.learning_rate)
        return {"value": values.mean(), "std": distribution.log_std.exp().mean()}


@az.hookimpl
def agentzoo_algorithms() -> list[type[SRV]]:
    return [SRV]
