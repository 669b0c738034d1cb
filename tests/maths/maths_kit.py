"""Problems with exact answers, and agents that stand at their points.

oracles.json holds, for each problem and point: the discounted return J, its gradient, the Fisher
matrix, the natural gradient, eNAC's limit, and the values. Occupancies are not normalised. An MDP's
logits are `features @ theta`. An LQR's theta is its gain, row by row, and then log sigma.
"""

import functools
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import agentzoo as az
from agentzoo.core.validation import Layer, validate
from agentzoo.envs.source import EnvSource
from agentzoo.run.making import _fit_spaces

ORACLES = json.loads(Path(__file__).with_name("oracles.json").read_text())
POINTS = [(name, index) for name in ORACLES for index in (0, 1)]
HORIZON = 60


def bare(algorithm, env, seed=0, **settings):
    """Like `make`, but without the zoo's settings, which change as they are tuned."""
    kind, source = az.algorithms()[algorithm], EnvSource(env)
    defaults = {"compile": False} | ({"n_envs": 1} if source.fixed_count else {})
    resolved = validate(kind.settings_class, algorithm, [Layer(defaults | settings)])
    resolved = _fit_spaces(kind, resolved, source.spaces, source.time_limit)
    agent = az.Agent(kind, resolved, source.spaces, seed, torch.device("cpu"))
    agent.set_env(source)
    return agent


def collect(agent, request=None):
    agent.collector.actor.refresh()
    return agent.collector.collect(request or agent.algorithm.ask())[0]


def shake(module, scale=0.5, seed=0):
    generator = torch.Generator().manual_seed(seed)
    for weight in module.parameters():
        weight.detach().add_(scale * torch.randn(weight.shape, generator=generator))


def error(estimate, exact):
    estimate, exact = np.asarray(estimate, float), np.asarray(exact, float)
    assert estimate.shape == exact.shape
    return np.linalg.norm(estimate - exact) / np.linalg.norm(exact)


def cosine(first, second):
    return np.dot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)


class Logits(nn.Module):
    def __init__(self, inputs, outputs, features):
        super().__init__()
        self.features = torch.tensor(features)
        self.theta = nn.Parameter(torch.zeros(self.features.shape[-1]))

    def forward(self, states):
        return states @ (self.features @ self.theta)


class Point:
    """One policy on one problem."""

    def __init__(self, name, index=0):
        self.name, self.index = name, index
        self.is_lqr = ORACLES[name]["kind"] == "lqr"
        self.problem = {k: np.array(v) for k, v in ORACLES[name]["definition"].items()}
        self.oracle = {k: np.array(v) for k, v in ORACLES[name]["points"][index].items()}
        self.gamma, self.theta = float(self.problem["gamma"]), self.oracle["theta"]
        if self.is_lqr:
            self.n, self.m = self.problem["B"].shape
            self.gain = self.theta[: -self.m].reshape(self.m, self.n)

    def env(self, horizon=HORIZON):
        if self.is_lqr:
            env_id, names = "LQR", {"a": "A", "b": "B", "q": "Q", "r": "R"}
            names |= {"noise": "W", "start": "S0"}
        else:
            env_id, names = "FiniteMDP", {"transitions": "P", "rewards": "R"}
            names |= {"start": "p0", "terminal": "terminal"}
        keywords = {ours: self.problem[theirs] for ours, theirs in names.items()}
        return gym.make(f"agentzoo/{env_id}-v0", max_episode_steps=horizon, **keywords)

    def agent(self, algorithm, table=False, horizon=HORIZON, **settings):
        """Its weights are theta, with a bias of 0 on an LQR; or with `table`, the logits."""
        fields = az.algorithms()[algorithm].settings_class.model_fields
        true_gradient = {"discounted_gradient": True, "normalize_advantage": False}
        chosen = {name: value for name, value in true_gradient.items() if name in fields}
        chosen |= {"gamma": self.gamma, "policy": "linear", "normalize_observations": False}
        weights = self.theta
        if self.is_lqr:
            weights = np.concatenate([self.gain.ravel(), np.zeros(self.m), self.theta[-self.m :]])
        elif table or self.name == "random_mdp":
            weights = (self.problem["features"] @ self.theta).ravel()
        else:
            features = self.problem["features"].tolist()
            chosen |= {"policy": Logits, "policy_options": {"features": features}}
        agent = bare(algorithm, self.env(horizon), **chosen | settings)
        agent.policy.set_vector(torch.tensor(weights[: agent.policy.size]))
        return agent

    def rollout(self, episodes, horizon=HORIZON):
        return _rollout(self.name, self.index, episodes, horizon)

    def as_theta(self, vector):
        """Without an LQR's bias, whose gradient is 0, or a table's constants, which do nothing."""
        vector = np.asarray(vector.detach() if torch.is_tensor(vector) else vector, float)
        if self.is_lqr:
            return np.delete(vector, self.gain.size + np.arange(self.m))
        if self.name == "random_mdp":
            rows = vector.reshape(self.problem["R"].shape)
            return (rows - rows.mean(1, keepdims=True)).ravel()
        return vector

    def values(self, states, actions=None):
        """The exact V, or Q. A discrete action is one-hot."""
        oracle, problem = (
            {k: torch.tensor(v).float() for k, v in d.items()} for d in (self.oracle, self.problem)
        )
        if not self.is_lqr:
            return (
                states @ oracle["V"] if actions is None else (states @ oracle["Q"] * actions).sum(1)
            )
        if actions is None:
            return -(states @ oracle["P"] * states).sum(1) - oracle["c"]
        cost = (states @ problem["Q"] * states).sum(1) + (actions @ problem["R"] * actions).sum(1)
        following = self.values(states @ problem["A"].T + actions @ problem["B"].T)
        return -cost + self.gamma * (following - (oracle["P"] @ problem["W"]).trace())

    def exact_critic(self):
        """Settings that give an algorithm the true values as its critic."""
        point, size = self, self.n if self.is_lqr else len(self.problem["p0"])

        class Exact(nn.Module):
            def __init__(self, inputs, outputs):
                super().__init__()
                self.offset = nn.Parameter(torch.zeros(1))

            def forward(self, inputs):
                actions = inputs[:, size:] if inputs.shape[1] > size else None
                return point.values(inputs[:, :size], actions)[:, None] + self.offset

        return {"critic": Exact, "rescale_values": False}


@functools.lru_cache(8)
def _rollout(name, index, episodes, horizon):
    """From a table or a linear policy, which run compiled."""
    agent = Point(name, index).agent("reinforce", table=True, horizon=horizon)
    return collect(agent, az.Episodes(episodes))
