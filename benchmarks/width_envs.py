"""The envs of width.py, under ids that the zoo has no settings for."""

import gymnasium as gym
import numpy as np

import agentzoo  # noqa: F401
from measuring import PlainEnv

_LQR = gym.spec("agentzoo/LQR-v0")
_MATRICES = {"a": 0.9 * np.eye(4), "b": 0.1 * np.eye(4, 2)}
gym.register("Compiled-v0", _LQR.entry_point, max_episode_steps=100, kwargs=_MATRICES)
gym.register("Fast-v0", PlainEnv, max_episode_steps=100)
gym.register("Slow-v0", PlainEnv, max_episode_steps=10, kwargs={"busy_seconds": 0.002})
