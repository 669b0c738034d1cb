"""The evolution strategy of Salimans et al. (2017)."""

from torch import Tensor

import agentzoo as az
from agentzoo import setting


class ESSettings(az.SearchSettings):
    population: az.Several = setting(
        32, "Candidates in each generation, in mirrored pairs.", tune=(8, 256)
    )
    sigma: az.Positive = setting(0.4, "The size of each perturbation.", tune=(0.02, 1.0))
    learning_rate: az.Positive = setting(0.05, "Adam's step size.", tune=(0.005, 0.5))
    use_ranks: bool = setting(
        True, "Replace returns by centred ranks: robust, but no true gradient."
    )


class ES(az.Search[ESSettings]):
    """Climbs the return, smoothed by Gaussian noise on the weights."""

    def setup(self) -> None:
        super().setup()
        self.optimizer = az.Optimizer(self.policy)

    def propose(self) -> Tensor:
        return self.mirrored(self.settings.population, self.settings.sigma)

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        gradient = self.gradient(candidates, returns)
        self.optimizer.descend(-gradient, self.settings.learning_rate)
        return {"gradient_norm": gradient.norm()}

    def gradient(self, candidates: Tensor, returns: Tensor) -> Tensor:
        sigma = self.settings.sigma
        scores = az.centred_ranks(returns) if self.settings.use_ranks else returns
        noise = (candidates[:, 0] - candidates[:, 1]) / (2 * sigma)
        return (scores[:, 0] - scores[:, 1]).float() @ noise / (2 * len(noise) * sigma)

    def estimate(self, rollout: az.Rollout) -> Tensor:
        return self.gradient(*self.scored(rollout))


@az.hookimpl
def agentzoo_algorithms() -> list[type[ES]]:
    return [ES]
