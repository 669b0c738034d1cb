"""What the command line's tests share: an env to script, and ways to compare runs."""

import json
import os
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch

import agentzoo

PROGRAM = [sys.executable, "-m", "agentzoo"]
# Twenty steps to an update, and a row for every fifth.
A2C = ["--set=n_envs=4", "--set=n_steps=5", "--set=log_every=100", "--set=compile=false"]


def rows_of(folder):
    """The log, without the columns that depend on a clock."""
    rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return [{name: value for name, value in row.items() if "second" not in name} for row in rows]


def same_weights(first, second):
    one, other = (agentzoo.load(folder).algorithm.state_dict() for folder in (first, second))
    return all(torch.equal(one[name], other[name]) for name in one)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Scripted(gym.Env):
    """Episodes of 5 steps, with a reward of 1. `at_step` says what else happens, and when."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space, action_space = gym.spaces.Box(0, 5, (1,)), gym.spaces.Discrete(2)
    at_step = {}  # noqa: RUF012
    steps = 0

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.float32([0]), {}

    def step(self, action):
        Scripted.steps += 1
        self.time += 1
        reward = self.at_step.get(Scripted.steps, lambda: None)()
        return np.float32([self.time]), 1.0 if reward is None else reward, self.time == 5, False, {}

    def render(self):
        return np.full((21, 31, 3), 50 * self.time, np.uint8)


def shout():
    print("from Python")
    os.write(1, b"from C\n")


gym.register("Scripted-v0", Scripted)
