"""What an algorithm can ask for. A request is data, so the collector can serve it natively."""

from dataclasses import KW_ONLY, dataclass

from torch import Tensor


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


Request = Steps | Episodes
