"""What black-box methods share: they propose weights and are told each one's return."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.settings import Count, Fraction, Layers, Settings, setting
from agentzoo.data.requests import Episodes
from agentzoo.data.rollout import Rollout
from agentzoo.system import require_memory


class SearchSettings(Settings):
    gamma: Fraction = setting(1.0, "The discount factor.")
    net_arch: Layers = setting((), "The width of each hidden layer.", tune=[[], [8], [16]])
    n_episodes: Count = setting(1, "Episodes for each candidate.", tune=(1, 8))
    common_seeds: bool = setting(True, "Compare candidates on the same starts. EnvPool cannot.")
    alive_bonus_offset: float = setting(
        0.0, "Added to a candidate's return for each step it lasts."
    )


S = TypeVar("S", bound=SearchSettings)


class Search(Algorithm[S]):
    """Write `propose` and `update`. The policy is the current answer, never a candidate."""

    def setup(self) -> None:
        self.policy = self.make_policy("deterministic")

    @abstractmethod
    def propose(self) -> Tensor:
        """`[groups, members, policy size]` candidates. A group's members meet the same starts."""

    @abstractmethod
    def update(self, candidates: Tensor, returns: Tensor) -> Mapping[str, Tensor | float] | None:
        """Learn from each candidate's mean return: `[groups, members]`, in float64."""

    def mirrored(self, population: int, sigma: float) -> Tensor:
        """`[pairs, 2, policy size]`: the policy's weights, plus and minus the same noise."""
        noise = sigma * self.random.normal((population + 1) // 2, 1, self.policy.size)
        return self.policy.vector() + torch.cat([noise, -noise], 1)

    def ask(self) -> Episodes:
        candidates, repeats = self.propose(), self.settings.n_episodes
        groups, members, size = candidates.shape
        self._groups = (groups, members)
        require_memory(8.0 * candidates.numel() * repeats, "The population", "Lower population.")
        parameters = (
            candidates[:, :, None].expand(-1, -1, repeats, -1).reshape(-1, size).contiguous()
        )
        seeds = None
        if self.settings.common_seeds:
            starts = self.random.seeds(groups * repeats).view(groups, 1, repeats)
            seeds = starts.expand(-1, members, -1).reshape(-1)
        return Episodes(len(parameters), parameters=parameters, seeds=seeds, record=False)

    def tell(self, rollout: Rollout) -> Mapping[str, Tensor | float] | None:
        return self.update(*self.scored(rollout))

    def scored(self, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """The candidates that `rollout` ran, and their mean returns."""
        candidates = rollout.parameters.view(*self._groups, self.settings.n_episodes, -1)[:, :, 0]
        returns = rollout.returns
        if offset := self.settings.alive_bonus_offset:
            returns = returns + offset * torch.from_numpy(rollout.episode_lengths).to(returns)
        return candidates, returns.view(*self._groups, -1).mean(2)
