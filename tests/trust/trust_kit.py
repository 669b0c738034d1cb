"""Small envs, every way to hand one to agentzoo, and an algorithm that keeps what it is told."""

import functools

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import agentzoo as az
from agentzoo.envs import workers

ALGORITHMS = sorted(az.algorithms())
N_ENVS = 3

# Whichever of these an algorithm has make its first update come soon and cost little.
_SMALL = {
    "net_arch": [4],
    "critic_net_arch": [4],
    "n_envs": N_ENVS,
    "n_episodes": 4,
    "population": 4,
    "batch_size": 8,
    "learning_starts": 6,
    "train_freq": 3,
    "gradient_steps": 1,
    "buffer_size": 1000,
    "n_epochs": 1,
    "n_critic_updates": 1,
    "compile": False,
}


def small(name, env, **settings):
    kind = az.algorithms()[name]
    chosen = {
        key: value for key, value in _SMALL.items() if key in kind.settings_class.model_fields
    }
    if kind.settings_class.per_env_steps:
        chosen[kind.settings_class.per_env_steps] = 6
    if issubclass(kind, az.Search):
        chosen["n_episodes"] = 1
    if isinstance(env, gym.Env):
        del chosen["n_envs"]
    return az.make(name, env, **chosen | settings)


class Walk(gym.Env):
    """Shows the time and a seeded position. Options make it misbehave in one way each."""

    def __init__(self, kind="continuous", length=3, flags=(True, False), **faults):
        self.observation_space = Box(-np.inf, np.inf, (2,), np.float32)
        self.action_space = Box(-1, 1, (1,)) if kind == "continuous" else gym.spaces.Discrete(2)
        self.length, self.flags, self.faults = length, flags, faults
        self.array, self.calls = np.zeros(2, np.float32), 0

    def observe(self):
        self.array[:] = self.time, self.position + self.faults.get("offset", 0)
        return self.array if self.faults.get("shares") else self.array.copy()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.position = 0, self.np_random.uniform(-1, 1)
        return self.observe(), {}

    def step(self, action):
        self.time, self.calls = self.time + 1, self.calls + 1
        self.position += 0.1 * float(np.sum(action))
        reward = self.faults.get("reward", float(np.sum(action)) * self.position)
        observation = self.observe()
        if self.faults.get("shares") and np.ndim(action):
            action[:] = 0
        if self.calls == self.faults.get("at"):
            if "raises" in self.faults:
                raise self.faults["raises"]()
            reward = self.faults.get("bad_reward", reward)
            observation[1] = self.faults.get("bad_observation", observation[1])
        terminated, truncated = self.flags if self.time == self.length else (False, False)
        return observation, reward, terminated, truncated, {}


def walk_for(name, **options):
    return functools.partial(Walk, az.algorithms()[name].actions[-1], **options)


def task_for(name):
    """A compiled task."""
    return "CartPole-v1" if "discrete" in az.algorithms()[name].actions else "Pendulum-v1"


def _vector(kind, mode, **options):
    return lambda make: kind([make] * N_ENVS, autoreset_mode=mode, **options)


def _sb3(name, **options):
    def build(make):
        from stable_baselines3.common import vec_env

        return getattr(vec_env, name)([make] * N_ENVS, **options)

    return build


BACK_ENDS = {
    "function": lambda make: make,
    "workers": lambda make: make,
    "single": lambda make: make(),
    **{f"sync-{mode.value}": _vector(SyncVectorEnv, mode) for mode in AutoresetMode},
    **{f"async-{m.value}": _vector(AsyncVectorEnv, m, context="fork") for m in AutoresetMode},
    "async-piped": _vector(
        AsyncVectorEnv, AutoresetMode.NEXT_STEP, context="fork", shared_memory=False
    ),
    "sync-uncopied": _vector(SyncVectorEnv, AutoresetMode.NEXT_STEP, copy=False),
    "wrapped": lambda make: gym.wrappers.vector.RecordEpisodeStatistics(
        SyncVectorEnv([make] * N_ENVS)
    ),
    "DummyVecEnv": _sb3("DummyVecEnv"),
    "SubprocVecEnv": _sb3("SubprocVecEnv", start_method="fork"),
}


@pytest.fixture(params=BACK_ENDS)
def back_end(request, monkeypatch):
    """Turns a function that makes an env into the `env` argument for one back end."""
    if request.param == "workers":
        fork_at_once(monkeypatch)
    opened = []

    def build(make):
        opened.append(BACK_ENDS[request.param](make))
        return opened[-1]

    build.name = request.param
    yield build
    for env in opened:
        for process in getattr(env, "processes", ()):
            process.kill()
            process.join()
        env.closed = True


def fork_at_once(monkeypatch):
    monkeypatch.setattr(workers, "_PROBED_STEPS", 1)
    monkeypatch.setattr(workers, "_SLOW_ENV_SECONDS", 0)
    monkeypatch.setattr(workers, "_WORTH_SHARING_SECONDS", 0)
    monkeypatch.setattr("agentzoo.core.collecting.collector.usable_cores", lambda: 2)


class Witness(az.Reporter):
    def __init__(self):
        self.rollouts, self.rows = [], []

    def on_rollout(self, agent, rollout):
        self.rollouts.append(rollout)

    def on_log(self, agent, row):
        self.rows.append(row)

    def column(self, name):
        return torch.cat([torch.as_tensor(getattr(each, name)) for each in self.rollouts])


class AsksForSteps(az.Algorithm):
    def setup(self):
        self.policy = self.make_policy()

    def ask(self):
        return az.Steps(4)

    def tell(self, rollout):
        return None


class AsksForEpisodes(AsksForSteps):
    def ask(self):
        return az.Episodes(2 * N_ENVS)


def watch(kind, env, steps, **settings):
    """An agent that has collected without learning, and all that it saw."""
    count = {} if isinstance(env, gym.Env) else {"n_envs": N_ENVS}
    agent, witness = az.make(kind, env, net_arch=[], **count | settings), Witness()
    return agent.learn(steps, reporters=[witness]), witness


def state_of(agent):
    return {name: value.clone() for name, value in agent.algorithm.state_dict().items()}


def assert_same(first, second):
    assert first.num_timesteps == second.num_timesteps
    torch.testing.assert_close(state_of(first), state_of(second), rtol=0, atol=0)


def assert_finite(agent):
    assert all(value.isfinite().all() for value in state_of(agent).values())
