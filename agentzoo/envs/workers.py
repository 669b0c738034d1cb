"""Moves slow envs into Gymnasium's worker processes, without changing what they do."""

import functools
import multiprocessing.util
import pickle
import random
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
import torch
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
        # These reach the whole process group, and the parent must get to save first.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # An env may draw from these too rarely to have been noticed. Workers must not draw alike.
        np.random.seed()
        torch.default_generator.seed()

    def run(self, method: str, lanes: Array, inputs: Array) -> tuple[Any, ...] | Exception:
        mine = lanes % self.shares == self.index
        lanes, inputs = lanes[mine], inputs[mine]
        try:
            getattr(LocalLanes, method)(
                self.lanes, lanes, inputs.tolist() if method == "reset" else inputs
            )
        except Exception as error:
            # Gymnasium would rebuild it wrongly, or wait forever for one that cannot be pickled.
            return _portable(error)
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
        if self._pool is not None:
            self._run(self._pool, "reset", lanes, np.array(seeds), _RESULTS[:1])
        elif self._probing:
            self._watch(super().reset, lanes, seeds)
        else:
            super().reset(lanes, seeds)

    def step(self, lanes: Array, actions: Array) -> None:
        if self._pool is not None:
            self._run(self._pool, "step", lanes, actions, _RESULTS[1:])
        elif self._probing:
            self._probe(lanes, actions)
        else:
            super().step(lanes, actions)

    def _watch(self, method: Callable[..., None], lanes: Array, inputs: Any) -> float:
        """The seconds that each lane took. Envs that share a global generator must stay here."""
        generators, start = _global_generators(), time.perf_counter()
        method(lanes, inputs)
        seconds = time.perf_counter() - start
        self._probing = generators == _global_generators()
        return seconds / len(lanes)

    def _probe(self, lanes: Array, actions: Array) -> None:
        self._seconds.append(self._watch(super().step, lanes, actions))
        if self._probing and len(self._seconds) == _PROBED_STEPS:
            self._probing, each = False, min(self._seconds)
            if each > _SLOW_ENV_SECONDS and each * self.count > _WORTH_SHARING_SECONDS:
                shares = [
                    functools.partial(_Share, self, i, self._workers) for i in range(self._workers)
                ]
                self._pool = AsyncVectorEnv(shares, shared_memory=False, context="fork")
                # Also called when this object is dropped, and when Python exits.
                self._kill = multiprocessing.util.Finalize(
                    self, _kill, [self._pool.processes], exitpriority=0
                )
                self._pool.call("detach")
                self.infos = None

    def _run(
        self, pool: AsyncVectorEnv, method: str, lanes: Array, inputs: Array, kept: tuple[str, ...]
    ) -> None:
        try:
            replies = pool.call("run", method, lanes, inputs)
        except BaseException as error:
            # The envs in this process take over. The collector resets them after any failure.
            self._end_workers()
            if isinstance(error, EOFError | ConnectionError):
                raise RuntimeError("A worker process died while it was running the env.") from error
            raise
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
            done, results = reply
            for name, values in zip(_RESULTS, results, strict=True):
                if name in kept:
                    getattr(self, name)[done] = values

    def _end_workers(self) -> None:
        pool, self._pool, self.infos = self._pool, None, self._infos
        if pool is not None:
            # Its own `close` reads any pending reply, which fails if the worker is dead.
            pool.closed = True
            self._kill()

    def close(self) -> None:
        self._end_workers()
        super().close()


def _kill(processes: list[Any]) -> None:
    for process in processes:
        process.kill()
        process.join()


def _portable(error: Exception) -> Exception:
    """`error` with its traceback, or its text if it does not survive pickling."""
    portable: Exception = RuntimeError(f"{type(error).__name__}: {error}")
    with suppress(Exception):
        portable = pickle.loads(pickle.dumps(error))
    portable.add_note(f"In a worker process:\n{''.join(traceback.format_exception(error))}")
    return portable


def _global_generators() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate(), torch.get_rng_state().numpy()))
