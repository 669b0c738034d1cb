"""SB3's action noise, drawn from the agent's generator and stored as numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.noise import (
    ActionNoise,
    NormalActionNoise,
    OrnsteinUhlenbeckActionNoise,
    VectorizedActionNoise,
)
from torch import Tensor

from agentzoo.data.random import Random
from agentzoo.errors import UsageError


@contextmanager
def seeded_numpy(random: Random) -> Iterator[None]:
    """SB3's noise and buffers use NumPy's global generator, which is the caller's."""
    state = np.random.get_state()
    np.random.seed(int(random.integers(1 << 32)))
    try:
        yield
    finally:
        np.random.set_state(state)


def for_envs(noise: ActionNoise, n_envs: int) -> ActionNoise:
    if not isinstance(noise, ActionNoise):
        raise UsageError(f"action_noise must be one of SB3's ActionNoise, but it is {noise!r}.")
    if isinstance(noise, VectorizedActionNoise):
        noise = noise if noise.n_envs == n_envs else noise.base_noise
    if n_envs == 1 or isinstance(noise, VectorizedActionNoise):
        return noise
    return VectorizedActionNoise(noise, n_envs)


def processes(noise: ActionNoise) -> list[ActionNoise]:
    """One for each env."""
    return noise.noises if isinstance(noise, VectorizedActionNoise) else [noise]


def draw(noise: ActionNoise, random: Random, count: int, size: int) -> Tensor:
    """`[n_envs, count, size]`, for `Steps`."""
    each = processes(noise)
    values = np.empty((len(each), count, size), np.float32)
    with seeded_numpy(random):
        for lane, process in enumerate(each):
            for t in range(count):
                drawn = np.ravel(process())
                if len(drawn) not in (1, size):
                    raise UsageError(f"action_noise has {len(drawn)} entries; actions have {size}.")
                values[lane, t] = drawn
    return torch.from_numpy(values)


def spread(noise: ActionNoise | None) -> float:
    """The nearest `noise_std`, with which the agent explores when `agentzoo.load` opens it."""
    return float(np.mean(getattr(noise and processes(noise)[0], "_sigma", 0.0)))


def to_json(noise: ActionNoise) -> dict[str, Any]:
    each: list[Any] = processes(noise)
    first = each[0]
    if type(first) not in (NormalActionNoise, OrnsteinUhlenbeckActionNoise):
        return {"own": type(first).__name__}
    numbers = {"mean": first._mu, "sigma": first._sigma}
    if type(first) is OrnsteinUhlenbeckActionNoise:
        numbers |= {"theta": first._theta, "dt": first._dt, "initial_noise": first.initial_noise}
        numbers["states"] = [process.noise_prev for process in each]
    return {name: np.asarray(value).tolist() for name, value in numbers.items()}


def from_json(stored: dict[str, Any], n_envs: int) -> ActionNoise:
    if "own" in stored:
        raise UsageError(
            f"This model explored with your own {stored['own']}. A checkpoint holds no code, so "
            "pass it again: load(path, action_noise=...). None will do for predicting."
        )
    numbers: dict[str, Any] = {
        name: np.array(value, float) for name, value in stored.items() if value is not None
    }
    states = numbers.pop("states", None)
    if states is None:
        return for_envs(NormalActionNoise(**numbers), n_envs)
    noise = for_envs(OrnsteinUhlenbeckActionNoise(**numbers), n_envs)
    for process, state in zip(processes(noise), states, strict=False):
        vars(process)["noise_prev"] = state
    return noise
