"""Simulated annealing (Kirkpatrick et al. 1983)."""

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class AnnealingSettings(az.SearchSettings):
    n_episodes: az.Count = setting(4, "Episodes for each candidate.", tune=(1, 16))
    population: az.Count = setting(6, "Moves tried at a time; the best is proposed.", tune=(1, 64))
    sigma: az.Positive = setting(0.3, "The size of the largest moves.", tune=(0.05, 2.0))
    sigma_range: az.Positive = setting(
        10.0, "Moves are up to this many times smaller.", tune=(1.0, 100.0)
    )
    temperature: az.Positive = setting(
        0.3, "The first one, relative to a move's usual effect.", tune=(0.01, 3.0)
    )
    cooling: az.Fraction = setting(0.98, "What each update multiplies it by.", tune=(0.9, 1.0))


class Annealing(az.Search[AnnealingSettings]):
    """A random walk over weights that accepts worse ones less and less often. It keeps the best."""

    def setup(self) -> None:
        super().setup()
        self.current = self.policy.vector()

    def propose(self) -> Tensor:
        settings = self.settings
        sizes = settings.sigma * settings.sigma_range ** -self.random.uniform(
            settings.population, 1
        )
        moves = self.current + sizes * self.random.normal(settings.population, self.policy.size)
        # Both old points are scored afresh, or one lucky return would block every move.
        return torch.cat([self.policy.vector()[None], self.current[None], moves])[None]

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        settings, points, returns = self.settings, candidates[0], returns[0]
        changes = returns[2:] - returns[1]
        temperature = settings.temperature * settings.cooling**self.num_updates
        chance = (changes.max() / (temperature * changes.abs().median()).clamp(min=1e-300)).exp()
        accepted = self.random.uniform() < chance
        chosen = 2 + int(changes.argmax()) if accepted else 1
        self.current = points[chosen].clone()
        if returns[chosen] > returns[0]:
            self.policy.set_vector(self.current)
        return {"accepted": accepted.float(), "best_return": returns[[0, chosen]].max()}


@az.hookimpl
def agentzoo_algorithms() -> list[type[Annealing]]:
    return [Annealing]
