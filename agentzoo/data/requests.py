"""What an algorithm can ask for. A request is data, so the collector can serve it natively."""

import operator
from dataclasses import KW_ONLY, dataclass

from torch import Tensor

from agentzoo.data.spaces import Spaces


@dataclass(slots=True)
class _Request:
    count: int
    _: KW_ONLY
    deterministic: bool = False
    """Take the policy's most likely action instead of sampling."""
    epsilon: float = 0.0
    """The chance of a uniformly random action at each step."""
    temperature: float = 0.0
    """If above 0, discrete actions are drawn from the softmax of the outputs divided by this."""
    noise_std: float = 0.0
    """Gaussian noise on a deterministic policy's continuous actions, which are then clipped."""
    parameters: Tensor | None = None
    """Weights to act with, a row for each env or episode. The policy itself is left alone."""

    @property
    def exploration(self) -> tuple[bool, float, float, float]:
        return (
            bool(self.deterministic),
            float(self.epsilon),
            float(self.temperature),
            float(self.noise_std),
        )

    def _check(self, lanes: int, policy_size: int) -> None:
        """Kernels take one type for each argument, and do not check their indices."""
        self.count = operator.index(self.count)
        if self.count < 1 or not 0 <= self.epsilon <= 1 or not self.temperature >= 0:
            raise ValueError(
                "A request needs count >= 1, epsilon from 0 to 1, and temperature >= 0."
            )
        if self.parameters is not None:
            _check_shape("parameters", self.parameters, lanes, policy_size)


@dataclass(slots=True, kw_only=True)
class Steps(_Request):
    """`count` steps from each of the `n_envs` envs, going on from where they last stopped."""

    noise: Tensor | None = None
    """`[n_envs, count, action size]`, added to continuous actions, which are then clipped."""

    def check(self, n_envs: int, spaces: Spaces, policy_size: int) -> None:
        self._check(n_envs, policy_size)
        if self.noise is not None:
            if spaces.actions.kind == "discrete":
                raise ValueError("noise is for continuous actions; explore with epsilon instead.")
            _check_shape("noise", self.noise, n_envs, self.count, spaces.actions.size)


@dataclass(slots=True, kw_only=True)
class Episodes(_Request):
    """`count` whole episodes, each from a fresh start."""

    seeds: Tensor | None = None
    """`[count]` integers. Episodes with equal seeds share their start and their action noise."""
    record: bool = True
    """False keeps only each episode's return and length, which is much faster."""

    def check(self, policy_size: int) -> None:
        self._check(self.count, policy_size)
        if self.seeds is not None:
            _check_shape("seeds", self.seeds, self.count)
            if self.seeds.is_floating_point() or self.seeds.min() < 0:
                raise ValueError("seeds must be integers from 0 up.")


Request = Steps | Episodes


def _check_shape(name: str, tensor: Tensor, *shape: int) -> None:
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, but it has {list(tensor.shape)}.")
