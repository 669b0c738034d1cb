"""Gradient steps written as plain tensor operations, so that they run eagerly or compiled."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor, nn

from agentzoo.maths.storing import stored

Rule = Literal["adam", "rmsprop", "sgd"]

_ADAM_DECAYS = (0.9, 0.999)
_RMSPROP_DECAY = 0.99


class Optimizer(nn.Module):
    """Adam, RMSprop or SGD, as torch defines them, over the weights of some modules.

    A step that is not finite changes nothing and is counted in `refused`, which the agent watches.
    """

    mean: Tensor
    square: Tensor
    unseen: Tensor
    """The share of each of Adam's averages that is still its initial zero."""
    refused: Tensor

    def __init__(self, *modules: nn.Module, rule: Rule = "adam", eps: float = 1e-8) -> None:
        super().__init__()
        self.rule, self.eps = rule, eps
        # A dict drops the weights that two modules share, and keeps the order.
        self.weights = list({p: None for m in modules for p in m.parameters() if p.requires_grad})
        self.sizes = [weight.numel() for weight in self.weights]
        size = sum(self.sizes)
        self.register_buffer("mean", torch.zeros(size if rule == "adam" else 0))
        self.register_buffer("square", torch.zeros(0 if rule == "sgd" else size))
        self.register_buffer("unseen", torch.ones(2))
        self.register_buffer("decays", torch.tensor(_ADAM_DECAYS), persistent=False)
        self.register_buffer("refused", torch.zeros(()), persistent=False)

    def gradient(self, loss: Tensor) -> Tensor:
        """The gradient of `loss` as one vector. No `.grad` is touched, here or elsewhere."""
        return _flatten(torch.autograd.grad(loss, self.weights, materialize_grads=True))

    def minimize(
        self, loss: Tensor, learning_rate: float, max_grad_norm: float | None = None
    ) -> None:
        self.descend(self.gradient(loss), learning_rate, max_grad_norm)

    @torch.no_grad()
    def descend(
        self, gradient: Tensor, learning_rate: float, max_grad_norm: float | None = None
    ) -> None:
        """Take one step against `gradient`."""
        if max_grad_norm is not None:
            norm = torch.linalg.vector_norm(gradient, dtype=torch.float64)
            gradient = gradient * stored((max_grad_norm / (norm + 1e-6)).clamp(max=1.0).float())
        self._step(gradient, learning_rate)

    def _step(self, gradient: Tensor, learning_rate: float) -> None:
        direction, moments = self._direction(gradient)
        step = stored(learning_rate * direction)
        # A mask instead of a branch: reading the answer would stop a compiled or GPU update.
        finite = (step * 0 + gradient.square() * 0).sum() == 0
        for old, new in moments:
            old.copy_(torch.where(finite, new, old))
        pieces = torch.where(finite, step, 0.0).split(self.sizes)
        for weight, piece in zip(self.weights, pieces, strict=True):
            weight.sub_(piece.view_as(weight))
        self.refused.add_(~finite)

    def take_refusals(self) -> bool:
        """Whether a step has been refused since the last call."""
        refused = self._buffers["refused"]
        assert refused is not None
        if not refused.item():
            return False
        refused.zero_()
        return True

    def _direction(self, gradient: Tensor) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
        """The step for a learning rate of 1, and each buffer with its new value."""
        if self.rule == "sgd":
            return gradient, []
        if self.rule == "rmsprop":
            square = self.square.lerp(gradient.square(), 1 - _RMSPROP_DECAY)
            return gradient / (square.sqrt() + self.eps), [(self.square, square)]
        mean = self.mean.lerp(gradient, 1 - _ADAM_DECAYS[0])
        square = self.square.lerp(gradient.square(), 1 - _ADAM_DECAYS[1])
        unseen = self.unseen * self.get_buffer("decays")
        mean_share, square_share = (1 - unseen).unbind()
        correction = stored(mean_share * square_share.rsqrt())
        direction = mean / (square.sqrt() * correction + self.eps * mean_share)
        return direction, [(self.mean, mean), (self.square, square), (self.unseen, unseen)]


def _flatten(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])
