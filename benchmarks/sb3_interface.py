"""What the SB3 classes cost against the native API, and what they gain against SB3's own A2C.

    python benchmarks/sb3_interface.py [--seconds 3] [--repeats 5]

Each figure is the median rate of a new model's `learn`, with the compile caches warm.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env

import agentzoo
from agentzoo.sb3 import A2C, algorithm

Learner = Callable[[], Callable[[int], Any]]
"""Makes a model, and gives its `learn`."""

BY_ID = [
    ("a2c", "CartPole-v1"),
    ("ddpg", "Pendulum-v1"),
    ("reinforce", "CartPole-v1"),
    ("nac", "CartPole-v1"),
    ("enac", "Pendulum-v1"),
    ("cem", "Pendulum-v1"),
    ("fd", "Pendulum-v1"),
]
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


class Counter(BaseCallback):
    def _on_step(self) -> bool:
        return True


def compare(label: str, learners: list[Learner], options: argparse.Namespace) -> None:
    """Both take the same number of steps, in turns."""

    def rate(learner: Learner, steps: int) -> float:
        learn, clock = learner(), CLOCKS[options.clock]
        start = clock()
        return float(learn(steps).num_timesteps / (clock() - start))

    # A run is timed only when it is repeated, because the first of its length may compile.
    steps, seconds = 1000, 0.0
    while seconds < options.seconds / 2:
        steps = int(steps * min(options.seconds / seconds, 10)) if seconds else steps
        rate(learners[0], steps)
        seconds = steps / rate(learners[0], steps)
    rounds = [[rate(learner, steps) for learner in learners] for _ in range(options.repeats)]
    ours, other = map(statistics.median, zip(*rounds, strict=True))
    print(f"| {label} | {ours:,.0f} | {other:,.0f} | {ours / other:.2f} |", flush=True)


def by_id(name: str, env: str) -> list[Learner]:
    def model() -> Any:
        return algorithm(name)("MlpPolicy", env, seed=0)

    settings = model().agent.settings.as_given()
    return [lambda: model().learn, lambda: agentzoo.make(name, env, **settings).learn]


def with_callback(kind: Any) -> Learner:
    def learner() -> Callable[[int], Any]:
        model = kind("MlpPolicy", make_vec_env("CartPole-v1", 8), seed=0, device="cpu")
        return lambda steps: model.learn(steps, Counter())

    return learner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    options = parser.parse_args()
    torch.set_num_threads(1)  # SB3's fastest setting for networks this small.

    print("| An id, no callback | SB3 class, steps/s | Native API, steps/s | Ratio |")
    print("|---|---|---|---|")
    for name, env in BY_ID:
        compare(f"{name} on {env}", by_id(name, env), options)
    print("\n| A DummyVecEnv and a callback | agentzoo, steps/s | SB3, steps/s | Ratio |")
    print("|---|---|---|---|")
    learners = [with_callback(A2C), with_callback(stable_baselines3.A2C)]
    compare("A2C on 8 CartPoles", learners, options)


if __name__ == "__main__":
    main()
