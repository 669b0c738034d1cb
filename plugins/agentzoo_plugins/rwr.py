"""Reward-weighted regression (Peters and Schaal 2007)."""

from typing import Literal

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class RWRSettings(az.SearchSettings):
    space: Literal["parameters", "actions"] = setting(
        "parameters", "What is perturbed and refitted."
    )
    population: az.Several = setting(32, "Candidates, or episodes, in each update.", tune=(16, 256))
    sharpness: az.Positive = setting(
        10.0, "The best return outweighs the worst by e to this.", tune=(2.0, 100.0)
    )
    sigma: az.Positive = setting(
        0.5, "The first spread of each weight or action.", tune=(0.05, 2.0)
    )
    min_sigma: az.Positive = setting(0.05, "The floor under that spread.", tune=(0.005, 0.5))
    ridge: az.Positive = setting(1e-4, "For actions: relative to the regression's diagonal.")


class RWR(az.Search[RWRSettings]):
    """Refits a Gaussian, over weights or actions, to samples weighted by their returns."""

    def setup(self) -> None:
        sigma = torch.tensor(self.settings.sigma)
        if self.settings.space == "parameters":
            super().setup()
            self.spread = sigma.repeat(self.policy.size)
        elif self.spaces.actions.kind == "continuous":
            self.policy = self.make_policy(az.Gaussian(self.spaces.actions, float(sigma.log())))
        else:
            raise az.UsageError(
                "space='actions' regresses on continuous actions. Use space='parameters'."
            )

    def weights(self, returns: Tensor) -> Tensor:
        """They add up to 1, and do not depend on the rewards' scale or sign."""
        gaps = returns.double() - returns.max()
        return (
            (self.settings.sharpness * gaps / gaps.min().abs().clamp(min=1e-300)).softmax(0).float()
        )

    def propose(self) -> Tensor:
        noise = self.random.normal(1, self.settings.population, self.policy.size)
        return self.policy.vector() + self.spread * noise

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        weights = self.weights(returns[0])
        mean = weights @ candidates[0]
        self.spread = (
            (weights @ (candidates[0] - mean).square()).sqrt().clamp(min=self.settings.min_sigma)
        )
        self.policy.set_vector(mean)
        return {"spread": self.spread.mean()}

    def ask(self) -> az.Episodes:
        return (
            super().ask()
            if self.settings.space == "parameters"
            else az.Episodes(self.settings.population)
        )

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        if self.settings.space == "parameters":
            return self.update(*self.scored(rollout))
        weights, size = (
            self.weights(az.returns_to_go(rollout, self.settings.gamma)),
            self.spaces.actions.size,
        )
        needed = 32.0 * len(rollout) * size * self.policy.size
        az.require_memory(needed, "This regression", "Lower population or net_arch.")
        # The slopes of the mean are its features, if it is linear in the weights. If it is not,
        # this is one Gauss-Newton step.
        entries = torch.eye(size, device=self.device).repeat(len(rollout), 1)
        observations, roots = (
            x.repeat_interleave(size, 0) for x in (rollout.observations, weights.sqrt())
        )
        slopes = az.step_gradients(self.policy, observations, _entry_of_mean, entries)
        errors = (rollout.actions - self.policy(rollout.observations).detach()).flatten()
        change = az.regress(slopes * roots[:, None], errors * roots, self.settings.ridge).float()
        residuals = (errors - slopes @ change).view(-1, size)
        spread = (weights @ residuals.square()).sqrt().clamp(min=self.settings.min_sigma)
        self.policy.set_vector(torch.cat([(self.policy.vector() + change)[:-size], spread.log()]))
        return {"spread": spread.mean()}


def _entry_of_mean(distribution: object, entry: Tensor) -> Tensor:
    assert isinstance(distribution, az.Normal)
    return (distribution.mean * entry).sum(-1)


@az.hookimpl
def agentzoo_algorithms() -> list[type[RWR]]:
    return [RWR]
