"""Times the fastest SB3 entry to a score, with RL Zoo's settings. It runs in the peers' venv."""

import json
import sys
import time
from typing import Any

import torch
from sb3_contrib import ARS
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

_MOST_SECONDS = 60


def make(env: str, seed: int) -> Any:
    if env == "CartPole-v1":
        return ARS("LinearPolicy", make_vec_env(env, 1, seed), n_delta=2, seed=seed)
    if env == "Acrobot-v1":
        return A2C("MlpPolicy", VecNormalize(make_vec_env(env, 16, seed)), seed=seed)
    settings = {
        "n_steps": 1024,
        "gamma": 0.9,
        "learning_rate": 1e-3,
        "use_sde": True,
        "sde_sample_freq": 4,
    }
    return PPO("MlpPolicy", make_vec_env(env, 4, seed), seed=seed, **settings)


def main() -> None:
    env, score, seed = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # Its first use imports the compiler, and imports are free.
    start = time.perf_counter()
    model, reached = make(env, seed), False
    seconds = time.perf_counter() - start
    while not reached and seconds < _MOST_SECONDS:
        start = time.perf_counter()
        model.learn(max(model.num_timesteps // 10, 200), reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        stock = make_vec_env(env, 10, model.num_timesteps)
        if wrapper := model.get_vec_normalize_env():
            stock = VecNormalize(stock, training=False)
            stock.obs_rms = wrapper.obs_rms
        reached = bool(evaluate_policy(model, stock, 10)[0] >= score)
    print(
        json.dumps(
            {"algorithm": type(model).__name__, "train_seconds": seconds, "reached": reached}
        )
    )


if __name__ == "__main__":
    main()
