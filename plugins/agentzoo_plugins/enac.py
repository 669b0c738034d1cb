"""Episodic natural actor-critic (Peters and Schaal 2008)."""

import torch
from torch import Tensor

import agentzoo as az
from agentzoo import setting


class ENACSettings(az.StochasticSettings):
    net_arch: az.Layers = setting((), "The width of each hidden layer.", tune=[[], [8], [16]])
    n_episodes: az.Several = setting(32, "Episodes in each update.", tune=(8, 256))
    target_kl: az.Positive = setting(
        0.01, "The mean KL divergence of each step.", tune=(0.002, 0.2)
    )
    degree: az.Whole = setting(2, "The highest degree of the start state's features.", tune=(0, 3))
    ridge: az.Positive = setting(0.1, "Relative to the regression's diagonal.", tune=(1e-3, 1.0))
    instruments: bool = setting(False, "Exact for every policy when gamma < 1, but noisier.")


class ENAC(az.Algorithm[ENACSettings]):
    """Regresses each episode's return on its summed scores, which gives the natural gradient."""

    natural = True

    def setup(self) -> None:
        self.policy = self.make_policy()
        # Each feature uses up one episode, so half of the episodes are kept for the scores.
        for degree in range(self.settings.degree, -1, -1):
            self.features = az.ValueFeatures(self.policy, degree)
            if self.features.size <= self.settings.n_episodes / 2:
                break

    def ask(self) -> az.Episodes:
        return az.Episodes(self.settings.n_episodes)

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        compatible = az.CompatibleCritic(self.policy, rollout)
        return {"kl": compatible.step(self.estimate(rollout), self.settings.target_kl)}

    def estimate(self, rollout: az.Rollout) -> Tensor:
        settings, ones = self.settings, torch.ones_like(rollout.time)
        compatible = az.CompatibleCritic(self.policy, rollout)
        starts = self.features(rollout.observations[rollout.time == 0])

        def unexplained(values: Tensor) -> Tensor:
            """Taking the start's value out first keeps the ridge off it."""
            return values.double() - az.fitted_values(starts, values.double())

        scores = unexplained(compatible.segment_scores(settings.gamma**rollout.time))
        instruments = unexplained(compatible.segment_scores(ones)) if settings.instruments else None
        returns = unexplained(rollout.returns - rollout.returns[0])
        return az.regress(scores, returns, settings.ridge, instruments).float()


@az.hookimpl
def agentzoo_algorithms() -> list[type[ENAC]]:
    return [ENAC]
