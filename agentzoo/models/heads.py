"""Action heads: how a network's outputs become an action or a distribution over actions."""

import torch
from torch import Tensor, nn

from agentzoo.data.spaces import Actions
from agentzoo.models.distributions import Categorical, Distribution, Normal


class Head(nn.Module):
    """Calling a head gives the most likely action."""

    def distribution(self, outputs: Tensor) -> Distribution:
        raise TypeError("A deterministic policy has no distribution over actions.")


class Softmax(Head):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.counts: list[int] = actions.counts.tolist()

    def forward(self, outputs: Tensor) -> Tensor:
        choices = [logits.argmax(-1) for logits in outputs.split(self.counts, -1)]
        return torch.stack(choices, -1).to(outputs.dtype)

    def distribution(self, outputs: Tensor) -> Distribution:
        return Categorical(outputs, self.counts)


class Greedy(Softmax):
    """Always takes the choice with the highest output, even when asked to sample."""


class Gaussian(Head):
    def __init__(self, actions: Actions, log_std: float) -> None:
        super().__init__()
        self.log_std = nn.Parameter(torch.full((actions.size,), log_std))

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs

    def distribution(self, outputs: Tensor) -> Distribution:
        return Normal(outputs, self.log_std)


class Deterministic(Head):
    """With `squash`, bounded entries pass through tanh, which unlike a clip keeps a gradient."""

    squashed: Tensor

    def __init__(self, actions: Actions, squash: bool) -> None:
        super().__init__()
        self.register_buffer("squashed", torch.tensor(actions.bounded & squash), persistent=False)

    def forward(self, outputs: Tensor) -> Tensor:
        return torch.where(self.squashed, outputs.tanh(), outputs)
