"""Finite-difference policy gradients (see Peters and Schaal 2008)."""

from typing import Literal

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class FiniteDifferenceSettings(az.SearchSettings):
    method: Literal["regression", "central", "forward"] = setting(
        "regression", "Random directions, or each weight in turn, both ways or one."
    )
    population: az.Several = setting(16, "Perturbations in each regression.", tune=(8, 128))
    sigma: az.Positive = setting(0.1, "The size of each perturbation.", tune=(0.01, 1.0))
    learning_rate: az.Positive = setting(0.05, "Adam's step size.", tune=(0.005, 0.5))
    ridge: az.Positive = setting(0.1, "Relative to the regression's diagonal.")


class FiniteDifference(az.Search[FiniteDifferenceSettings]):
    """Estimates the gradient from the returns of slightly changed weights."""

    name = "fd"

    def setup(self) -> None:
        super().setup()
        self.optimizer = az.Optimizer(self.policy)

    def propose(self) -> Tensor:
        settings, size = self.settings, self.policy.size
        if settings.method == "regression":
            directions = self.random.normal(settings.population, size)
        else:
            az.require_memory(32.0 * size**2, "Perturbing each weight", "Use method='regression'.")
            directions = torch.eye(size, device=self.device)
        if settings.method == "central":
            directions = torch.cat([directions, -directions])
        else:
            directions = torch.cat([directions, torch.zeros_like(directions[:1])])
        return (self.policy.vector() + settings.sigma * directions)[None]

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        gradient = self.gradient(candidates, returns)
        self.optimizer.descend(-az.unit(gradient), self.settings.learning_rate)
        return {"gradient_norm": gradient.norm()}

    def gradient(self, candidates: Tensor, returns: Tensor) -> Tensor:
        settings, returns = self.settings, returns[0]
        if settings.method == "central":
            ahead, behind = returns.chunk(2)
            return (ahead - behind) / (2 * settings.sigma)
        if settings.method == "forward":
            return (returns[:-1] - returns[-1]) / settings.sigma
        # Centring fits the unperturbed return too, where subtracting it would spread its noise.
        changes = candidates[0].double()
        returns = returns - returns[-1]
        return az.regress(changes - changes.mean(0), returns - returns.mean(), settings.ridge)

    def estimate(self, rollout: az.Rollout) -> Tensor:
        return self.gradient(*self.scored(rollout)).float()


@az.hookimpl
def agentzoo_algorithms() -> list[type[FiniteDifference]]:
    return [FiniteDifference]
