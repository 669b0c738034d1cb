"""Do PPO, TD3, SAC and DQN learn as well as SB3's, with the same settings and steps?

    python benchmarks/parity.py [ALGORITHM...]

Both sides have 64x64 networks, raw observations and one thread. Each score is the mean of 20
deterministic episodes on the stock env.
"""

import statistics
import sys
from typing import Any

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

import agentzoo

SEEDS = range(100, 105)
OFF_POLICY = {
    "learning_rate": 2e-3,
    "gamma": 0.98,
    "tau": 0.02,
    "learning_starts": 500,
    "batch_size": 256,
}
EPSILON = {"exploration_fraction": 0.2, "exploration_final_eps": 0.05}
# For each: the env, the steps, the settings that both name alike, and ours for SB3's defaults.
CASES: dict[str, tuple[str, int, dict[str, Any], dict[str, Any]]] = {
    "ppo": (
        "CartPole-v1",
        24_576,
        {"n_steps": 128, "batch_size": 64, "n_epochs": 10, "learning_rate": 3e-4, "gamma": 0.99},
        {"n_envs": 8, "activation": "tanh"},
    ),
    "dqn": (
        "CartPole-v1",
        30_000,
        {
            "learning_rate": 1e-3,
            "gamma": 0.99,
            "batch_size": 128,
            "n_steps": 3,
            "learning_starts": 1000,
            "train_freq": 4,
            "target_update_interval": 200,
            **EPSILON,
        },
        {"loss": "huber"},
    ),
    "td3": ("Pendulum-v1", 7000, OFF_POLICY, {"noise_std": 0.1}),
    "sac": ("Pendulum-v1", 5000, OFF_POLICY, {}),
}


def score(model: Any, env_id: str) -> float:
    env, total = gym.make(env_id), 0.0
    for seed in range(20):
        observation, ended = env.reset(seed=seed)[0], False
        while not ended:
            observation, reward, *flags, _ = env.step(
                model.predict(observation, deterministic=True)[0]
            )
            total, ended = total + float(reward), any(flags)
    return total / 20


def ours(name: str, seed: int) -> Any:
    env, steps, shared, own = CASES[name]
    fields = agentzoo.algorithms()[name].settings_class.model_fields
    # The class's defaults, so that the zoo's tuning for this env plays no part.
    settings = {key: field.default for key, field in fields.items() if key != "schedules"}
    settings |= {
        "total_steps": steps,
        "normalize_observations": False,
        "compile": True,
        "threads": 1,
    }
    return agentzoo.make(name, env, seed=seed, device="cpu", **settings | shared | own).learn()


def theirs(name: str, seed: int) -> Any:
    env, steps, shared, own = CASES[name]
    keywords = {"policy_kwargs": {"net_arch": [64, 64]}, "seed": seed, "device": "cpu", **shared}
    if "noise_std" in own:
        keywords["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, own["noise_std"]))
    envs = make_vec_env(env, own.get("n_envs", 1), seed)
    return getattr(sb3, name.upper())("MlpPolicy", envs, **keywords).learn(steps)


def main() -> None:
    torch.set_num_threads(1)
    print("| Algorithm | Env | Steps | Ours | SB3's |\n" + "|---" * 5 + "|")
    for name in sys.argv[1:] or CASES:
        env, steps, *_ = CASES[name]
        row = f"| {name} | {env} | {steps:,} |"
        for side in (ours, theirs):
            scores = [score(side(name, seed), env) for seed in SEEDS]
            row += f" {statistics.mean(scores):.0f} ({min(scores):.0f} to {max(scores):.0f}) |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
