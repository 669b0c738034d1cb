"""Made-up runs, and algorithms and envs that misbehave on purpose."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

import agentzoo as az
from agentzoo.ranking import records
from agentzoo.ranking.records import Run, Task
from agentzoo.stopwatch import COMPILING


def task(env="A-v0", **changes):
    rules = {"env_digest": "0", "actions": "discrete", "budget": 1000, "episodes": 5}
    return Task(env=env, **rules | {"checkpoints": 2, "reference": 110.0} | changes)


def run(entrant, score, seed=0, on=None, **changes):
    """A random policy returns 10 and the reference is 110. `score` may also be a status."""
    fields = {"entrant": entrant, "algorithm": entrant, "seed": seed, "task": on or task()}
    fields |= {"suite": "s", "track": "main", "settings": {}, "fingerprint": "f"}
    fields["command"] = ["s.yaml", "--algos", entrant, "--envs", fields["task"].env]
    if isinstance(score, str):
        return Run(**fields | {"status": score} | changes)
    value = 10 + 100 * score
    fields |= {"mean_return": value, "random_return": 10, "curve": [10, value]}
    return Run(**fields | {"status": "ok"} | changes)


def runs(entrant, scores, on=None, **changes):
    return [run(entrant, score, seed, on, **changes) for seed, score in enumerate(scores)]


def store(folder, stored):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / records.FILE).write_text("".join(r.model_dump_json() + "\n" for r in stored))
    return folder


class Echo(gym.Env):
    """Each step's reward is the action, so a return tells what the policy does."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-1000, 1000, (1,))

    def __init__(self, seeds=None):
        self.seeds = seeds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.seeds and seed is not None:
            with Path(self.seeds).open("a") as file:
                print(seed, file=file)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action[0]), False, False, {}


class Uneven(gym.Env):
    """Even seeds last 1 step and odd ones 100, with reward 1. There is no time limit."""

    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.left = 100 if (seed or 0) % 2 else 1
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, 1.0, self.left == 0, False, {}


gym.register("Echo-v0", "ranking_samples:Echo", max_episode_steps=10)
gym.register("Uneven-v0", "ranking_samples:Uneven")


class CounterSettings(az.Settings):
    n_episodes: az.Count = 3
    offset: float = az.setting(0.0, "Lowers the action by its distance from 3.", tune=(-10.0, 10.0))
    net_arch: az.Layers = az.setting((), "No effect.", tune=[[], [2]])
    normalize_observations: bool = False
    fault: str = ""
    pause: float = 0.0
    diary: str = ""


class Counter(az.Algorithm[CounterSettings]):
    """On Echo, its action is the number of steps that it has learned from."""

    actions = ("continuous",)

    def setup(self):
        self.policy = self.make_policy("deterministic")
        self.policy.set_vector(self.policy.vector() * 0)
        if self.settings.diary:
            with Path(self.settings.diary).open("a") as file:
                print(os.getpid(), os.environ.get("OMP_NUM_THREADS"), file=file)

    def ask(self):
        return az.Episodes(self.settings.n_episodes, record=False)

    def tell(self, rollout):
        settings, weights = self.settings, self.policy.vector() * 0
        time.sleep(1000 if settings.fault == "hang" else settings.pause)
        if settings.fault == "compile":
            with COMPILING.running():
                time.sleep(4)
        if settings.fault == "die":
            os._exit(9)
        if settings.fault == "raise" or settings.offset < -8:
            raise RuntimeError("on purpose")
        weights[-1] = (self.num_timesteps + 3 - abs(settings.offset - 3)) / 1000
        self.policy.set_vector(weights * (np.nan if settings.fault == "diverge" else 1))


ECHO = "ranking_samples:Echo-v0"


def counter(name, **settings):
    return {"name": name, "algorithm": "counter", "settings": settings}


def echo_suite(*algos, **changes):
    suite = {"envs": [{"name": ECHO, "reference": 1000}], "algos": list(algos), "steps": 200}
    return suite | {"seeds": 1, "episodes": 2, "checkpoints": 4} | changes


def register_counter(monkeypatch):
    """Until the end of a test, so that no other test finds it among the algorithms."""
    from agentzoo.core.registry import registry

    catalogue = registry().algorithms
    monkeypatch.setattr(catalogue, "offers", dict(catalogue.offers))
    az.register(Counter)
