"""The interface of a back end that Python steps, and the plainest one: envs in this process."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from agentzoo.data.spaces import Array, Spaces
from agentzoo.errors import UsageError

Env = gym.Env[Any, Any]


class Lanes(ABC):
    """A number of envs side by side. Results go into arrays with a row for each lane.

    Copying them there is what protects a rollout from an env that reuses its own arrays.
    """

    name = "gymnasium"
    lockstep = False
    """Whether all the lanes move at every step, even those that were not asked to."""
    infos: Sequence[dict[str, Any]] | None = None
    """Each lane's latest `info`, if the back end has them."""

    def __init__(self, spaces: Spaces, count: int) -> None:
        self.spaces, self.count = spaces, count
        self.observations = np.zeros((count, spaces.observations.size), np.float32)
        self.next_observations = np.zeros_like(self.observations)
        self.rewards = np.zeros(count)
        self.terminated = np.zeros(count, bool)
        self.truncated = np.zeros(count, bool)

    @abstractmethod
    def reset(self, lanes: Array, seeds: list[int]) -> None:
        """Begin new episodes on `lanes`, and fill their `observations`."""

    def follow_on(self, lanes: Array, seeds: list[int]) -> None:
        """Like `reset`, for lanes whose episodes have just ended while the others go on."""
        self.reset(lanes, seeds)

    @abstractmethod
    def step(self, lanes: Array, actions: Array) -> Array | None:
        """Apply `actions[i]` to `lanes[i]`; fill `next_observations`, `rewards` and the flags.

        If some of the lanes spent the step on a reset, give a mask of those that did not.
        """

    def close(self) -> None:  # noqa: B027
        """Release whatever this back end created."""


class Backend(ABC):
    """Makes faster stand-ins for some envs. It is never used for a request that gives seeds."""

    @abstractmethod
    def serves(self, spec: EnvSpec) -> bool:
        """Whether it has a stand-in for `spec`. This is the place for slow imports."""

    @abstractmethod
    def open(self, spec: EnvSpec, spaces: Spaces, count: int, seed: int, threads: int) -> Lanes:
        """The lanes may ignore the seeds of `reset`, and draw their starts from `seed`."""


class LocalLanes(Lanes):
    """Gymnasium envs, stepped one after another."""

    def __init__(self, spaces: Spaces, envs: list[Env], owned: bool) -> None:
        super().__init__(spaces, len(envs))
        self.envs, self.owned = envs, owned
        self.infos = self._infos = [dict[str, Any]() for _ in envs]
        as_they_are = spaces.observations.is_vector and spaces.observations.preset is None
        self._encode = None if as_they_are else spaces.observations.encode
        self._checked = False

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        for lane, seed in zip(lanes.tolist(), seeds, strict=True):
            result = self.envs[lane].reset(seed=seed)
            if not self._checked:
                self._check(result)
            self.observations[lane] = self._encode(result[0]) if self._encode else result[0]

    def _check(self, result: Any) -> None:
        """NumPy would silently spread an observation that is too small over the whole row."""
        if not (isinstance(result, tuple) and len(result) == 2):
            raise UsageError("The env's reset must return (observation, info), as in Gymnasium.")
        observations = self.spaces.observations
        for part in observations.parts:
            if (size := np.size(part.pick(result[0]))) != part.entries:
                raise UsageError(
                    f"The env's reset gave {size} numbers for the observation space {part.space}."
                )
        self._checked = True

    def step(self, lanes: Array, actions: Array) -> None:
        # This loop is most of what agentzoo adds to a fast env, so it avoids attribute look-ups.
        envs, encode, infos, following = (
            self.envs,
            self._encode,
            self._infos,
            self.next_observations,
        )
        # A memoryview stores one number in a fifth of NumPy's time.
        rewards, terminated, truncated = (
            self.rewards.data,
            self.terminated.data,
            self.truncated.data,
        )
        for lane, action in zip(lanes.tolist(), actions, strict=True):
            observation, reward, terminated[lane], truncated[lane], infos[lane] = envs[lane].step(
                action
            )
            following[lane] = encode(observation) if encode else observation
            try:
                rewards[lane] = reward
            except TypeError:  # An array of one number.
                self.rewards[lane : lane + 1] = reward

    def close(self) -> None:
        if self.owned:
            for env in self.envs:
                env.close()
