"""A gait for Swimmer-v5 from one sinusoid for each joint: seven weights, and no feedback."""

from typing import Any

import gymnasium as gym
import numpy as np
from drawing import panels

import agentzoo as az

ENV = "Swimmer-v5"
SETTINGS: dict[str, Any] = {
    "total_steps": 900_000,
    "policy": "oscillator",
    "policy_options": {"coupled": False},
    # EnvPool takes no seeds.
    "common_seeds": False,
    "n_envs": 20,
    "population": 20,
    "elite_fraction": 0.25,
    "n_episodes": 1,
    "sigma": 1.0,
    "extra_noise": 0.5,
    "noise_decay": 0.94,
}


class Curve(az.Reporter):
    def __init__(self) -> None:
        self.points: list[tuple[int, float]] = []

    def on_rollout(self, agent: az.Agent, rollout: az.Rollout) -> None:
        self.points.append((agent.num_timesteps + rollout.steps, rollout.episode_returns.mean()))


def train(seed: int) -> tuple[az.Agent, az.Array]:
    """The agent, and `[generations, 2]`: the steps so far and the candidates' mean return."""
    curve = Curve()
    agent = az.make("cem", ENV, seed=seed, **SETTINGS).learn(reporters=[curve])
    return agent, np.array(curve.points)


def main() -> None:
    agent, curve = train(seed=0)
    score = agent.evaluate(10).mean
    print(f"Mean return over 10 episodes: {score:.1f}")
    env, state, steps = gym.make(ENV), None, []
    observation, _ = env.reset(seed=0)
    for _ in range(1000):
        action, state = agent.predict(observation, state)
        observation, _, _, _, info = env.step(action)
        steps.append([*action, info["x_position"], info["y_position"]])
    *torques, x, y = np.transpose(steps)
    with panels("swimmer", 3) as (learning, gait, path):
        learning.plot(curve[:, 0] / 1000, curve[:, 1])
        learning.set(title="The candidates' mean return", xlabel="thousands of env steps")
        gait.plot(np.transpose(torques)[:150])
        gait.set(title="The two torques", xlabel="step")
        path.plot(x, y)
        path.set(title=f"The head's path (mean return {score:.0f})", xlabel="metres")
        path.set_aspect("equal", adjustable="datalim")


if __name__ == "__main__":
    main()
