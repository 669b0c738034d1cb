"""Trust-region policy optimisation (Schulman et al. 2015)."""

from typing import Literal

import agentzoo as az
from agentzoo import setting
from agentzoo_plugins.nac import NACSettings, NaturalActorCritic


class TRPOSettings(NACSettings):
    net_arch: az.Layers = setting(
        (64, 64), "The width of each hidden layer.", tune=[[32], [32, 32], [64, 64]]
    )
    critic: az.NetworkChoice = setting(
        "mlp", "A linear one is solved in closed form; others by Adam."
    )
    gae_lambda: az.Fraction = setting(0.95, "The decay of the advantages.", tune=(0.7, 1.0))
    # A network has more weights than a batch has steps, and a light ridge lets it fit the noise.
    cg_damping: az.Positive = setting(
        10.0, "The Fisher matrix's ridge, relative to its diagonal.", tune=(0.01, 50.0)
    )
    solver: Literal["matrix_free"] = setting("matrix_free", "Always conjugate gradients.")


class TRPO(NaturalActorCritic[TRPOSettings]):
    """The natural gradient, with a line search that keeps a KL bound and improves a surrogate."""

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        settings, compatible = self.settings, self.compatible(rollout)
        advantages = self.advantages(rollout)
        direction = compatible.fit_advantages(
            advantages, settings.cg_damping, settings.cg_max_steps
        )
        return {"kl": compatible.step(direction, settings.target_kl, advantages)}


@az.hookimpl
def agentzoo_algorithms() -> list[type[TRPO]]:
    return [TRPO]
