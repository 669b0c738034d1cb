"""Tiny envs whose best first action is known.

Each has a mirror image with the opposite answer, so that no starting policy is right by luck.
A continuous action takes a share of each of two options, so that it has a slope to climb.
"""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple

from agentzoo.data.spaces import ActionKind, Space

Outcome = tuple[float, bool, bool]
"""A step's reward, and whether it terminated or was truncated."""

# Large enough that an entropy bonus does not outweigh it.
_PRIZE = 10.0


class Probe(gym.Env[Any, Any], ABC):
    observation_space: Space = Box(-1, 1, (1,))
    gamma: float | None = None
    """The discount that the answer depends on, if it does."""
    sampled = True
    """Whether sampled actions are graded. The likeliest action of a new policy is a coin toss."""
    pass_mark = 0.7

    def __init__(self, kind: ActionKind, side: int) -> None:
        self.action_space = Discrete(2) if kind == "discrete" else Box(-1, 1, (1,))
        self.discrete, self.side, self.time = kind == "discrete", side, 0

    def grade(self, action: Any) -> float:
        """From 0 for the worst first action to 1 for the best."""
        lean = 2.0 * action - 1 if self.discrete else action[0]
        return float(1 + self.side * lean) / 2

    @abstractmethod
    def outcome(self, action: Any) -> Outcome: ...

    def observe(self) -> Any:
        return np.ones(1, np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        # Making a NumPy generator for each of these short episodes would take most of the time.
        self.luck, self.time = (seed or 0) * 0.6180339887 % 1, 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated = self.outcome(action)
        self.time += 1
        return self.observe(), reward, terminated, truncated, {}


class Reward(Probe):
    """One step. One action pays, and the other does not."""

    def outcome(self, action: Any) -> Outcome:
        return _PRIZE * self.grade(action), True, False


class Cue(Probe):
    """Which action pays is shown in one part of a nested observation. An episode has both cues."""

    observation_space = Dict(
        cue=Discrete(2, start=5), rest=Tuple([Box(90, 110, (1, 1)), MultiDiscrete([1])])
    )

    @property
    def cue(self) -> bool:
        return (self.luck > 0.5) != (self.time == 1)

    def observe(self) -> Any:
        rest = np.full((1, 1), 100, np.float32), np.zeros(1, np.int64)
        return {"cue": 5 + self.cue, "rest": rest}

    def grade(self, action: Any) -> float:
        return super().grade(action) if self.cue else 1 - super().grade(action)

    def outcome(self, action: Any) -> Outcome:
        return _PRIZE * self.grade(action), self.time == 1, False


class Credit(Probe):
    """The first action decides a reward that comes two steps later."""

    observation_space = Box(0, 1, (4,))
    gamma = 0.9
    share = 0.0

    def observe(self) -> Any:
        time = self.time
        return np.array([time == 0, time == 1, time == 2, self.share * (time > 0)], np.float32)

    def outcome(self, action: Any) -> Outcome:
        if self.time == 0:
            self.share = self.grade(action)
        return self.payments()[self.time], self.time == 2, False

    def payments(self) -> tuple[float, float, float]:
        return 0.0, 0.0, _PRIZE * self.share


class Discounting(Credit):
    """10 now, or 20 in two steps, which a gamma of 0.3 makes worth 1.8."""

    gamma = 0.3

    def payments(self) -> tuple[float, float, float]:
        return _PRIZE * self.share, 0.0, 2 * _PRIZE * (1 - self.share)


class Patience(Discounting):
    gamma = 0.9


class Truncation(Probe):
    """Quit for 10, or stay for 9.5. A time limit then cuts the episode, but staying is worth 95."""

    gamma = 0.9

    def outcome(self, action: Any) -> Outcome:
        stays = self.luck < self.grade(action)
        return _PRIZE * (0.95 if stays else 1.0), not stays, stays


class Aim(Probe):
    """One step, which pays by how near each entry of the action is to `best`."""

    sampled = False

    def __init__(self, space: Space, best: Any) -> None:
        self.action_space, self.best = space, np.array(best)
        self.radius = (space.high - space.low) / 2 if isinstance(space, Box) else None

    def errors(self, action: Any) -> Any:
        if self.radius is None:
            return np.not_equal(action, self.best)
        return np.abs(action - self.best) / self.radius

    def grade(self, action: Any) -> float:
        return 1 - float(self.errors(action).max())

    def outcome(self, action: Any) -> Outcome:
        return -_PRIZE * float(np.square(self.errors(action), dtype=float).sum()), True, False


class Varied(Probe):
    """Nothing here repeats, so any lost state shows. Every step ends an episode."""

    def observe(self) -> Any:
        return np.array([self.luck - self.time / 2], np.float32)

    def outcome(self, action: Any) -> Outcome:
        return self.grade(action) * (self.luck - 0.2), self.luck < 0.5, self.luck >= 0.5
