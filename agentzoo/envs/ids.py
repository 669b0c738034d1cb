"""The Gymnasium ids of agentzoo's own tasks."""

from typing import Any

import gymnasium as gym

# For each: its class and keywords, the starting policy's mean return, and the optimum. Tests
# derive both. The start is a uniform choice, a zero gain, or a primitive with zero weights.
TASKS: dict[str, tuple[str, dict[str, Any], float, float]] = {
    "agentzoo/TwoState-v0": ("FiniteMDP", {"start": (0.8, 0.2)}, 74.85, 198.4),
    "agentzoo/LQR-v0": ("LQR", {}, -10.249307, -2.567920),
    "agentzoo/MinimumMotorCommand-v0": ("Joint", {}, -0.560544, -0.012340),
    "agentzoo/TwoGoals-v0": ("Joint", {"halfway_weight": 100.0}, -27.399774, -0.205018),
}


def register_tasks() -> None:
    for env_id, (kind, keywords, start, optimum) in TASKS.items():
        threshold = start + 0.99 * (optimum - start)
        gym.register(
            env_id, f"agentzoo.envs.own:{kind}", threshold, max_episode_steps=100, kwargs=keywords
        )
    gym.register("agentzoo/FiniteMDP-v0", "agentzoo.envs.own:FiniteMDP", max_episode_steps=100)
