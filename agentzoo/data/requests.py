"""What an algorithm can ask for. A request is data, so the collector can serve it natively."""

import operator
from dataclasses import KW_ONLY, dataclass

from torch import Tensor

from agentzoo.data.spaces import Spaces


@dataclass(slots=True)
class Steps:
    """`count` steps from each of the `n_envs` envs, going on from where they last stopped."""

    count: int
    _: KW_ONLY
    deterministic: bool = False
    """Take the policy's most likely action instead of sampling."""
    epsilon: float = 0.0
    """The chance of a uniformly random action at each step."""
    noise: Tensor | None = None
    """`[n_envs, count, action size]`, added to continuous actions, which are then clipped."""

    def check(self, n_envs: int, spaces: Spaces) -> None:
        _check_common(self)
        if self.noise is not None:
            if spaces.actions.kind == "discrete":
                raise ValueError("noise is for continuous actions; explore with epsilon instead.")
            _check_shape("noise", self.noise, n_envs, self.count, spaces.actions.size)


@dataclass(slots=True)
class Episodes:
    """`count` whole episodes, each from a fresh start."""

    count: int
    _: KW_ONLY
    deterministic: bool = False
    epsilon: float = 0.0
    parameters: Tensor | None = None
    """`[count, policy size]`: the weights for each episode. The policy itself is left alone."""
    seeds: Tensor | None = None
    """`[count]` integers. Episodes with equal seeds share their start and their action noise."""
    record: bool = True
    """False keeps only each episode's return and length, which is much faster."""

    def check(self, policy_size: int) -> None:
        _check_common(self)
        if self.parameters is not None:
            _check_shape("parameters", self.parameters, self.count, policy_size)
        if self.seeds is not None:
            _check_shape("seeds", self.seeds, self.count)
            if self.seeds.is_floating_point() or self.seeds.min() < 0:
                raise ValueError("seeds must be integers from 0 up.")


Request = Steps | Episodes


def _check_common(request: Request) -> None:
    # Kernels take one type for each argument, and do not check their indices.
    request.count, request.epsilon = operator.index(request.count), float(request.epsilon)
    request.deterministic = bool(request.deterministic)
    if request.count < 1 or not 0 <= request.epsilon <= 1:
        raise ValueError("A request needs a count from 1 up, and an epsilon from 0 to 1.")


def _check_shape(name: str, tensor: Tensor, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, but it has {list(tensor.shape)}.")
