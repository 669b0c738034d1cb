"""The core's optimisers as `torch.optim` ones that share their state."""

import math
from typing import Any

import torch
from torch import Tensor

from agentzoo.models.optimizer import Optimizer
from agentzoo.models.torch_optimizer import TorchOptimizer
from agentzoo.sb3.architecture import OPTIMIZERS

_MOMENTS = {
    "adam": {"exp_avg": "mean", "exp_avg_sq": "square"},
    "rmsprop": {"square_avg": "square"},
    "sgd": {},
}


class TorchView:
    """Stepping or loading the torch optimiser changes the core's, and the other way round."""

    def __init__(self, core: Optimizer) -> None:
        self._core = core
        if isinstance(core, TorchOptimizer):
            self._optimizer = core.inner
            return
        options = {} if core.rule == "sgd" else {"eps": core.eps}
        self._optimizer = OPTIMIZERS[core.rule](core.weights, **options)
        self._optimizer.register_state_dict_pre_hook(self._read)
        self._optimizer.register_step_pre_hook(self._read)
        self._optimizer.register_step_post_hook(self._write)
        self._optimizer.register_load_state_dict_post_hook(self._write)

    def current(self, learning_rate: float) -> torch.optim.Optimizer:
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        if not isinstance(self._core, TorchOptimizer):
            self._read()
        return self._optimizer

    def _moments(self) -> list[tuple[dict[str, Any], str, Tensor]]:
        core = self._core
        return [
            (self._optimizer.state[weight], theirs, piece.view_as(weight))
            for theirs, ours in _MOMENTS[core.rule].items()
            for weight, piece in zip(
                core.weights, core.get_buffer(ours).split(core.sizes), strict=True
            )
        ]

    def _read(self, *_: Any) -> None:
        # The core keeps the powers of Adam's decays, not a count. Once they underflow, any large
        # count means the same.
        power, decay = float(self._core.unseen[1]), float(self._core.get_buffer("decays")[1])
        steps = round(math.log(max(power, 1e-45), decay))
        for state, name, piece in self._moments():
            state[name], state["step"] = piece, torch.tensor(float(steps))

    def _write(self, *_: Any) -> None:
        core = self._core
        for state, name, piece in self._moments():
            piece.copy_(state.get(name, torch.zeros(())))
            if core.rule == "adam":
                core.unseen.copy_(core.get_buffer("decays") ** float(state.get("step", 0)))
