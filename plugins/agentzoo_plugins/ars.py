"""Augmented random search (Mania et al. 2018), in its version V2-t."""

import math

from torch import Tensor

import agentzoo as az
from agentzoo import setting


class ARSSettings(az.SearchSettings):
    population: az.Several = setting(
        16, "Candidates in each update, in mirrored pairs.", tune=(4, 128)
    )
    elite_fraction: az.Fraction = setting(
        0.5, "The share of the pairs that is used.", tune=(0.1, 1.0)
    )
    sigma: az.Positive = setting(0.1, "The size of each perturbation.", tune=(0.01, 1.0))
    learning_rate: az.Positive = setting(0.05, "The step size.", tune=(0.005, 0.5))


class ARS(az.Search[ARSSettings]):
    """Steps along the best random directions, in units of the spread of their returns."""

    def propose(self) -> Tensor:
        return self.mirrored(self.settings.population, self.settings.sigma)

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        settings = self.settings
        best = (
            returns.amax(1).topk(max(math.ceil(settings.elite_fraction * len(returns)), 1)).indices
        )
        candidates, returns = candidates[best], returns[best]
        directions = (candidates[:, 0] - candidates[:, 1]) / (2 * settings.sigma)
        spread = returns.std(correction=0)
        gains = ((returns[:, 0] - returns[:, 1]) / spread.clamp(min=1e-300)).float()
        self.policy.set_vector(
            self.policy.vector() + settings.learning_rate / len(best) * gains @ directions
        )
        return {"return_spread": spread}


@az.hookimpl
def agentzoo_algorithms() -> list[type[ARS]]:
    return [ARS]
