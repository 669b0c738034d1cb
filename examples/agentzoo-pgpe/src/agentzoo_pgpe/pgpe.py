"""Policy gradients with parameter-based exploration (Sehnke et al. 2010), with mirrored samples."""

import torch
from torch import Tensor

import agentzoo as az


class PGPESettings(az.SearchSettings):
    pairs: az.Several = az.setting(16, "Mirrored pairs in each generation.", tune=(4, 64))
    sigma: az.Positive = az.setting(0.3, "The first spread of each weight.", tune=(0.05, 1.0))
    learning_rate: az.Positive = az.setting(0.1, "Adam's step size.", tune=(0.01, 0.5))
    sigma_rate: az.Fraction = az.setting(0.1, "The step size of each spread's logarithm.")


class PGPE(az.Search[PGPESettings]):
    """Climbs the gradient of a Gaussian over the policy's weights, in its mean and its spread."""

    def setup(self) -> None:
        super().setup()
        self.spread = torch.full((self.policy.size,), self.settings.sigma)
        self.optimizer = az.Optimizer(self.policy)

    def propose(self) -> Tensor:
        offsets = self.spread * self.random.normal(self.settings.pairs, self.policy.size)
        return self.policy.vector() + torch.stack([offsets, -offsets], 1)

    def update(self, candidates: Tensor, returns: Tensor) -> az.Metrics:
        noise = (candidates[:, 0] - candidates[:, 1]) / (2 * self.spread)
        ahead, behind = az.standardize(returns.flatten()).float().view(-1, 2).T
        # A pair's difference says which way to move, and its mean whether so long a move pays.
        mean_gradient = (ahead - behind) / 2 @ (noise / self.spread) / len(noise)
        spread_gradient = (ahead + behind) / 2 @ (noise.square() - 1) / len(noise)
        self.optimizer.descend(-mean_gradient, self.settings.learning_rate)
        self.spread = self.spread * (self.settings.sigma_rate * spread_gradient).exp()
        return {"spread": self.spread.mean()}
