"""The score at which an env counts as solved."""

import gymnasium as gym

_SCORES = {
    "Pendulum-v1": -200.0,
    "Swimmer-v5": 300.0,
    "Hopper-v5": 3000.0,
    "HalfCheetah-v5": 4000.0,
}


def reference_score(env_id: str) -> float | None:
    """One that is usual in the field, or else the env's own threshold."""
    spec = gym.registry.get(env_id)
    return _SCORES.get(env_id, spec.reward_threshold if spec else None)
