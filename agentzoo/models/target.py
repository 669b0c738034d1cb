"""Slowly averaged copies of a policy or a critic."""

import copy
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from agentzoo.models.critics import Critic
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy

Source = TypeVar("Source", bound=Policy | Critic)


class Target(nn.Module, Generic[Source]):
    """Called like the module that it trails. It shares that module's normaliser."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.copy = copy.deepcopy(source, {id(source.normalizer): source.normalizer})
        self.copy.requires_grad_(False)

    @torch.no_grad()
    def forward(self, *inputs: Tensor) -> Tensor:
        outputs: Tensor = self.copy(*inputs)
        return outputs

    @torch.no_grad()
    def follow(self, source: Source, tau: float) -> None:
        """Move a share `tau` of the way to `source`."""
        for weight, goal in zip(self.copy.parameters(), source.parameters(), strict=True):
            weight.lerp_(goal, tau)
        if not isinstance(source.network, Dense):
            for ours, theirs in zip(
                self.copy.network.buffers(), source.network.buffers(), strict=True
            ):
                ours.copy_(theirs)
