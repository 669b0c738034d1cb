"""Any `torch.optim` class behind the interface of `Optimizer`. Updates that use it stay eager."""

from typing import Any

import torch
from torch import Tensor, nn

from agentzoo.models.optimizer import Optimizer


class TorchOptimizer(Optimizer):
    def __init__(self, *modules: nn.Module, kind: Any, options: dict[str, Any]) -> None:
        super().__init__(*modules, rule="sgd")
        self.inner: torch.optim.Optimizer = kind(self.weights, **{"lr": 1.0} | options)

    def _step(self, gradient: Tensor, learning_rate: float) -> None:
        if not gradient.isfinite().all():
            self.refused.add_(1)
            return
        for weight, piece in zip(self.weights, gradient.split(self.sizes), strict=True):
            weight.grad = piece.view_as(weight)
        for group in self.inner.param_groups:
            group["lr"] = learning_rate
        self.inner.step()
        self.inner.zero_grad()

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for index, state in self.inner.state_dict()["state"].items():
            for name, value in state.items():
                if value is not None:
                    destination[f"{prefix}{index}:{name}"] = torch.as_tensor(value)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        states: dict[int, dict[str, Tensor]] = {}
        for key, value in state_dict.items():
            if key.startswith(prefix) and ":" in key:
                index, name = key.removeprefix(prefix).split(":")
                states.setdefault(int(index), {})[name] = value.clone()
        self.inner.load_state_dict(self.inner.state_dict() | {"state": states})
