"""Moves slow envs into Gymnasium's worker processes, without changing what they do."""

import functools
import multiprocessing
import pickle
import random
import signal
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv

from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.lanes import Env, LocalLanes

_PROBED_STEPS = 16
# A round trip to the workers takes about 0.2 ms; a step of all the envs must dwarf that.
_WORTH_SHARING_SECONDS = 2e-3
_SLOW_ENV_SECONDS = 5e-5
_RESULTS = ("observations", "next_observations", "rewards", "terminated", "truncated")


class _Share(gym.Env[Any, Any]):
    """Every n-th lane, in a worker. It is an `Env` only so that `AsyncVectorEnv` will host it."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, lanes: LocalLanes, index: int, shares: int) -> None:
        self.lanes, self.index, self.shares = lanes, index, shares

    def detach(self) -> None:
        # Ctrl-C reaches the whole process group, and the parent must get to save first.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def run(self, method: str, lanes: Array, inputs: Array) -> tuple[Any, ...]:
        mine = lanes % self.shares == self.index
        lanes, inputs = lanes[mine], inputs[mine]
        getattr(LocalLanes, method)(
            self.lanes, lanes, inputs.tolist() if method == "reset" else inputs
        )
        return lanes, [getattr(self.lanes, name)[lanes] for name in _RESULTS]


class WorkerLanes(LocalLanes):
    """Starts in this process, times its first steps, and forks workers if the envs are slow.

    The workers inherit the envs in mid-episode, so the clock decides the speed but not the result.
    """

    def __init__(self, spaces: Spaces, envs: list[Env], workers: int) -> None:
        super().__init__(spaces, envs, owned=True)
        self._workers = min(workers, len(envs))
        self._pool: AsyncVectorEnv | None = None
        # Forking is safe only on Linux, and other start methods cannot carry a live env.
        can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
        self._probing = self._workers > 1 and can_fork
        self._seconds: list[float] = []

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        if self._pool is None:
            super().reset(lanes, seeds)
        else:
            self._run(self._pool, "reset", lanes, np.array(seeds), _RESULTS[:1])

    def step(self, lanes: Array, actions: Array) -> None:
        if self._pool is not None:
            self._run(self._pool, "step", lanes, actions, _RESULTS[1:])
        elif self._probing:
            self._probe(lanes, actions)
        else:
            super().step(lanes, actions)

    def _probe(self, lanes: Array, actions: Array) -> None:
        generators, start = _global_generators(), time.perf_counter()
        super().step(lanes, actions)
        self._seconds.append((time.perf_counter() - start) / len(lanes))
        # Forked envs that draw from a global generator would all draw the same numbers.
        if generators != _global_generators():
            self._probing = False
        elif len(self._seconds) == _PROBED_STEPS:
            self._probing, each = False, min(self._seconds)
            if each > _SLOW_ENV_SECONDS and each * self.count > _WORTH_SHARING_SECONDS:
                shares = [
                    functools.partial(_Share, self, i, self._workers) for i in range(self._workers)
                ]
                self._pool = AsyncVectorEnv(shares, shared_memory=False, context="fork")
                self._pool.call("detach")
                self.infos = None

    def _run(
        self, pool: AsyncVectorEnv, method: str, lanes: Array, inputs: Array, kept: tuple[str, ...]
    ) -> None:
        for done, results in pool.call("run", method, lanes, inputs):
            for name, values in zip(_RESULTS, results, strict=True):
                if name in kept:
                    getattr(self, name)[done] = values

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close(terminate=True)
        super().close()


def _global_generators() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate()))
