"""Shared by our side and the peers': how one measurement is timed and printed."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

Work = Callable[[], int]
"""Does a slice of the work, and gives the env steps that it took."""

_SECONDS, _LEAST_SLICES = 2.5, 3


def main(cases: dict[str, Callable[..., Work]]) -> None:
    """The first slice is the warm-up, with any compiling. The rate is the later slices' median."""
    start = time.perf_counter()
    work = cases[sys.argv[1]](**json.loads(sys.argv[2]))
    work()
    warm_up, rates, begin = time.perf_counter() - start, [], time.perf_counter()
    while len(rates) < _LEAST_SLICES or time.perf_counter() - begin < _SECONDS:
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"rate": statistics.median(rates), "warm_up": warm_up, "peak_mib": peak}))


class PlainEnv(gym.Env[Any, Any]):
    """A user's own env, as cheap as they come: a point that is pushed toward the origin."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gym.spaces.Box(-1.0, 1.0, (2,))

    def __init__(self, busy_seconds: float = 0.0) -> None:
        self.busy_seconds = busy_seconds

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self.time = self.np_random.normal(size=4), 0
        return self.state.astype(np.float32), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        end = time.perf_counter() + self.busy_seconds
        while time.perf_counter() < end:
            pass
        speed = 0.9 * self.state[2:] + 0.1 * np.clip(action, -1, 1)
        self.state, self.time = np.concatenate([self.state[:2] + 0.1 * speed, speed]), self.time + 1
        reward = -float(self.state @ self.state)
        return self.state.astype(np.float32), reward, False, self.time >= 100, {}
