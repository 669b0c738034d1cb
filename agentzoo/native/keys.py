"""Random numbers as a pure function of an episode's key and a counter.

An episode's start and noise therefore do not depend on its lane, its thread or its batch, and a
checkpoint needs only the key and the time.
"""

import math

import numpy as np

from agentzoo.native.cache import inline

EVALUATION_SEEDS = 1 << 24
"""Training never resets an env with a seed below this."""


@inline
def _hash(key: int, counter: int) -> np.uint64:
    """Output number `counter` of the SplitMix64 generator (Steele et al. 2014)."""
    x = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inline
def next_key(key: int) -> np.int64:
    """The key of the episode that follows on the same env. It overflows on purpose."""
    return np.int64((_hash(key, 1 << 62) >> np.uint64(2)) | np.uint64(1 << 62))


@inline
def uniform(key: int, counter: int) -> float:
    """In (0, 1)."""
    return (np.float64(np.int64(_hash(key, counter) >> np.uint64(12))) + 0.5) * 2.0**-52


@inline
def normal(key: int, counter: int) -> float:
    """Box and Muller's method; it uses `counter` and the one after."""
    radius = math.sqrt(-2.0 * math.log(uniform(key, counter)))
    return radius * math.cos(2.0 * math.pi * uniform(key, counter + 1))


def env_seed(key: int) -> int:
    """The seed for `env.reset`. Small keys are used as they are; many envs take only 31 bits."""
    return key if key < 1 << 32 else EVALUATION_SEEDS + key % ((1 << 31) - EVALUATION_SEEDS)
