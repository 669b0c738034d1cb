"""Five gradient methods improve a movement primitive on both motor tasks."""

from typing import Any

import numpy as np
from drawing import panels

import agentzoo as az
from agentzoo.envs.ids import TASKS

STEPS, SEEDS = 600_000, range(100, 103)
ENVS = ["agentzoo/MinimumMotorCommand-v0", "agentzoo/TwoGoals-v0"]
VANILLA = {"std": "fixed", "log_std_init": -4.0, "learning_rate": [0.3, 0.1, 0.005]}
NATURAL = {"std": "fixed", "target_kl": [1.0, 0.1, 1e-3, 1e-5, 1e-6]}
METHODS: dict[str, dict[str, Any]] = {
    "fd": {"method": "central", "sigma": 0.1, "learning_rate": [0.3, 0.1, 0.02, 0.001]},
    "reinforce": VANILLA | {"form": "episode", "baseline": "optimal", "n_episodes": 16},
    "gpomdp": VANILLA | {"n_episodes": 16},
    "enac": NATURAL | {"log_std_init": -1.0, "degree": 0, "ridge": 1e-6, "n_episodes": 32},
    "nac": NATURAL | {"log_std_init": 1.0, "n_steps": 100, "critic_options": {"degree": 4}},
}


def gaps(algorithm: str, env: str, seed: int) -> az.Array:
    """`[points, 2]`: the episodes so far, and the share of the gap to the optimum that is left."""
    start, optimum = TASKS[env][2:]
    settings = {"policy": "dmp", "gamma": 1.0, "total_steps": STEPS} | METHODS[algorithm]
    agent, points = az.make(algorithm, env, seed=seed, **settings), []
    for goal in range(0, STEPS + 1, STEPS // 20):
        agent.learn(max(goal - agent.num_timesteps, 0))
        left = (optimum - agent.evaluate(1).mean) / (optimum - start)
        points.append((agent.num_timesteps / 100, left))
    return np.array(points)


def main() -> None:
    with panels("motor_primitives", len(ENVS)) as row:
        for axes, env in zip(row, ENVS, strict=True):
            for algorithm in METHODS:
                episodes, left = np.median([gaps(algorithm, env, seed) for seed in SEEDS], 0).T
                axes.plot(episodes, left.clip(min=1e-5), label=algorithm)
                print(f"{env} {algorithm}: {1 - left[-1]:.2%} of the gap closed", flush=True)
            axes.axhline(0.01, color="grey", linestyle=":")
            axes.set(title=env, xlabel="episodes", yscale="log")
        row[0].set_ylabel("share of the gap that is left")
        row[1].legend(loc="center left", bbox_to_anchor=(1, 0.5))


if __name__ == "__main__":
    main()
