"""The cross-entropy method (Rubinstein 1999), with the extra noise of Szita and Lorincz (2006)."""

import math

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class CEMSettings(az.SearchSettings):
    population: az.Several = setting(64, "Candidates in each generation.", tune=(16, 256))
    elite_fraction: az.Fraction = setting(
        0.25, "The share that is kept; at least two.", tune=(0.05, 0.5)
    )
    sigma: az.Positive = setting(0.5, "The first spread of each weight.", tune=(0.05, 2.0))
    extra_noise: az.NonNegative = setting(
        0.4, "Spread added to the elites', as a share of sigma.", tune=(0.05, 1.0)
    )
    noise_decay: az.Fraction = setting(
        0.95, "What each generation multiplies that by.", tune=(0.8, 1.0)
    )


class CEM(az.Search[CEMSettings]):
    """Refits a diagonal Gaussian over the policy's weights to the best of each generation."""

    def setup(self) -> None:
        super().setup()
        self.spread = torch.full((self.policy.size,), self.settings.sigma)

    def propose(self) -> Tensor:
        noise = self.random.normal(1, self.settings.population, self.policy.size)
        return noise.mul_(self.spread).add_(self.policy.vector())

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        settings = self.settings
        best, elites = returns[0].topk(
            max(2, math.ceil(settings.elite_fraction * settings.population))
        )
        # If all the returns are equal, nothing marks any candidate as better.
        if best[0] > returns.min():
            variance, mean = torch.var_mean(candidates[0, elites], 0, correction=0)
            extra = settings.sigma * settings.extra_noise * settings.noise_decay**self.num_updates
            self.spread = (variance + extra**2).sqrt()
            self.policy.set_vector(mean)
        return {"elite_return": best.mean(), "spread": self.spread.mean()}


@az.hookimpl
def agentzoo_algorithms() -> list[type[CEM]]:
    return [CEM]
