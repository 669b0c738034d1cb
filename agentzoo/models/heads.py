"""Action heads: how a network's outputs become an action or a distribution over actions."""

import math
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.spaces import Actions
from agentzoo.models.distributions import Categorical, Distribution, Normal, SquashedNormal

StdSource = Literal["free", "fixed", "state"]
StdLink = Literal["exp", "softplus", "identity"]

# A network's output may not take the standard deviation further above its first value than this.
_MOST_GROWTH = math.exp(2)


class Head(nn.Module):
    """Calling a head gives the most likely action."""

    def __init__(self, actions: Actions, squash: bool = False) -> None:
        super().__init__()
        self.inputs = actions.outputs
        """How many outputs it needs from the network."""
        self.squashes = squash and bool(actions.bounded.any())
        self.squashed: Tensor
        """The entries that pass through tanh, which unlike a clip keeps a gradient."""
        self.register_buffer("squashed", torch.tensor(actions.bounded & squash), persistent=False)

    def forward(self, outputs: Tensor) -> Tensor:
        return torch.where(self.squashed, outputs.tanh(), outputs) if self.squashes else outputs

    def distribution(self, outputs: Tensor) -> Distribution:
        raise TypeError("A deterministic policy has no distribution over actions.")


class Deterministic(Head):
    """The outputs are the action."""


class Softmax(Head):
    def __init__(self, actions: Actions) -> None:
        super().__init__(actions)
        self.counts: list[int] = actions.counts.tolist()

    def forward(self, outputs: Tensor) -> Tensor:
        choices = [logits.argmax(-1) for logits in outputs.split(self.counts, -1)]
        return torch.stack(choices, -1).to(outputs.dtype)

    def distribution(self, outputs: Tensor) -> Distribution:
        return Categorical(outputs, self.counts)


class Greedy(Softmax):
    """Takes the choice with the highest output. Asked to sample, it only breaks ties at random."""


class Gaussian(Head):
    """The standard deviation is `link(level)`, plus `floor`; for the identity, at least `floor`.

    The level is a constant, a free weight for each entry, or a second half of the outputs.
    """

    def __init__(
        self,
        actions: Actions,
        log_std: float,
        source: StdSource = "free",
        link: StdLink = "exp",
        floor: float = 0.0,
        squash: bool = False,
        ceiling: float | None = None,
    ) -> None:
        super().__init__(actions, squash)
        self.size, self.source, self.link, self.floor = actions.size, source, link, floor
        std = math.exp(log_std)
        first = {"exp": log_std, "softplus": std + math.log(-math.expm1(-std)), "identity": std}[
            link
        ]
        self.offset = 0.0 if source == "free" else first
        """What is added to the level."""
        self.ceiling = ceiling or (_MOST_GROWTH * max(std, 1.0) if source == "state" else math.inf)
        if source == "free":
            self.level = nn.Parameter(torch.full((actions.size,), first))
        elif source == "state":
            self.inputs *= 2
            self.floor = max(floor, 1e-9)

    def forward(self, outputs: Tensor) -> Tensor:
        return super().forward(outputs[..., : self.size])

    def levels(self, outputs: Tensor) -> Tensor:
        """The level before its offset, in a shape that broadcasts against the means."""
        if self.source == "state":
            return outputs[..., self.size :]
        return self.level if self.source == "free" else outputs.new_zeros(self.size)

    def distribution(self, outputs: Tensor, levels: Tensor | None = None) -> Normal:
        mean = outputs[..., : self.size] if self.source == "state" else outputs
        log_std = self._log_std(self.levels(outputs) if levels is None else levels)
        return (
            SquashedNormal(mean, log_std, self.squashed) if self.squashes else Normal(mean, log_std)
        )

    def _log_std(self, levels: Tensor) -> Tensor:
        levels = levels + self.offset
        if self.link == "identity":
            return levels.clamp(self.floor, self.ceiling).log()
        if self.link == "exp" and not self.floor:
            return levels
        std = levels.clamp(max=80.0).exp() if self.link == "exp" else functional.softplus(levels)
        return (std + self.floor).clamp(max=self.ceiling).log()
