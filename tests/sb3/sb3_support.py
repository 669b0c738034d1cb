"""Small models and envs for the tests of the SB3 classes."""

import gymnasium as gym
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import agentzoo
from agentzoo.sb3 import algorithm

LENGTH = 6
"""Of every episode: no pole falls sooner."""

every_algorithm = pytest.mark.parametrize("name", sorted(agentzoo.algorithms()))

_SMALL = {"population": 4, "n_episodes": 4, "batch_size": 8, "learning_starts": 8, "n_epochs": 1}
_SMALL |= {"train_freq": 4, "gradient_steps": 1, "buffer_size": 500, "compile": False}


def env_id(name):
    return "Pendulum-v1" if "continuous" in agentzoo.algorithms()[name].actions else "CartPole-v1"


def short_envs(name, count=2, **options):
    return make_vec_env(env_id(name), count, env_kwargs={"max_episode_steps": LENGTH}, **options)


def small(name, env=None, policy="MlpPolicy", **keywords):
    kind = agentzoo.algorithms()[name]
    fields = kind.settings_class.model_fields
    settings = {key: value for key, value in _SMALL.items() if key in fields}
    if issubclass(kind, agentzoo.Search):
        settings["n_episodes"] = 1
    if "n_steps" in fields and not issubclass(kind, agentzoo.OffPolicy):
        settings["n_steps"] = 4
    settings |= {"seed": 0, "policy_kwargs": {"net_arch": [8]}}
    return algorithm(name)(policy, short_envs(name) if env is None else env, **settings | keywords)


def same_weights(one, other):
    return torch.equal(one.agent.policy.vector(), other.agent.policy.vector())


class Recorder(BaseCallback):
    """Notes each event, and stops at step `last`."""

    def __init__(self, last=None):
        super().__init__()
        self.events, self.steps, self.last = [], [], last

    def _on_training_start(self):
        self.events.append("T")

    def _on_rollout_start(self):
        self.events.append("(")

    def _on_step(self):
        self.events.append(".")
        self.steps.append(dict(self.locals))
        return self.n_calls != self.last

    def _on_rollout_end(self):
        self.events.append(")")

    def _on_training_end(self):
        self.events.append("E")


class Counted(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)
