"""Times the fastest peer on an env until it reaches a score. It runs in the peers' venv.

SB3 and sb3-contrib have RL Zoo's settings, and SBX its defaults on 16 normalised envs.
"""

import importlib
import json
import sys
import time
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize


class Peer(NamedTuple):
    package: str
    algorithm: str
    n_envs: int
    normalize: bool
    settings: dict[str, Any]


_SDE = {"use_sde": True, "sde_sample_freq": 4}
_CONJUGATE = {"cg_damping": 0.1, "cg_max_steps": 25, "n_critic_updates": 20, "batch_size": 128}
PEERS = {
    "CartPole-v1": Peer("sb3_contrib", "ARS", 1, False, {"n_delta": 2}),
    "Acrobot-v1": Peer("stable_baselines3", "A2C", 16, True, {}),
    "Pendulum-v1": Peer(
        "stable_baselines3",
        "PPO",
        4,
        False,
        {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, **_SDE},
    ),
    "LunarLander-v3": Peer("sbx", "PPO", 16, True, {}),
    "Swimmer-v5": Peer(
        "sb3_contrib", "ARS", 1, False, {"n_delta": 1, "learning_rate": 0.02, "delta_std": 0.01}
    ),
    "Hopper-v5": Peer("sb3_contrib", "TRPO", 2, True, {"n_steps": 1024, **_CONJUGATE}),
    "HalfCheetah-v5": Peer("sbx", "PPO", 16, True, {}),
}


def make(peer: Peer, env: str, seed: int) -> Any:
    envs = make_vec_env(env, peer.n_envs, seed)
    kind = getattr(importlib.import_module(peer.package), peer.algorithm)
    policy = "LinearPolicy" if peer.algorithm == "ARS" else "MlpPolicy"
    return kind(policy, VecNormalize(envs) if peer.normalize else envs, seed=seed, **peer.settings)


def main() -> None:
    env, (score, seed, most_seconds) = sys.argv[1], map(int, sys.argv[2:])
    peer = PEERS[env]
    importlib.import_module(peer.package)
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # Its first use imports the compiler, and imports are free.
    stock = make_vec_env(env, 10, 1 << 23)  # This imports the env's simulator too.
    start = time.perf_counter()
    model, reached = make(peer, env, seed), False
    seconds = time.perf_counter() - start
    if peer.normalize:
        stock = VecNormalize(stock, training=False, norm_reward=False)
        stock.obs_rms = model.get_vec_normalize_env().obs_rms
    while not reached and seconds < most_seconds:
        start = time.perf_counter()
        model.learn(max(model.num_timesteps // 10, 200), reset_num_timesteps=False)
        seconds += time.perf_counter() - start
        reached = bool(evaluate_policy(model, stock, 10)[0] >= score)
    name = f"{'SBX ' * (peer.package == 'sbx')}{peer.algorithm}"
    result = {"train_seconds": seconds, "steps": model.num_timesteps, "reached": reached}
    print(json.dumps({"algorithm": name, **result}))


if __name__ == "__main__":
    main()
