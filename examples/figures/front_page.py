"""The README's picture: `auto` learns to land, and the policy at which it stopped flies once."""

import gymnasium as gym
import numpy as np
from drawing import panels

import agentzoo as az
from agentzoo.run.startup import import_everything
from agentzoo.run.target import Target

ENV, SCORE, SEED = "LunarLander-v3", 200, 100
STEPS_BETWEEN_FRAMES = 20


class Curve(az.Reporter):
    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []

    def on_log(self, agent: az.Agent, row: dict[str, float]) -> None:
        if "eval_return" in row:
            self.points.append((agent.tally.seconds, row["eval_return"]))


def flight(agent: az.Agent) -> az.Array:
    """One episode as a multiple exposure."""
    env, frames, done = gym.make(ENV, render_mode="rgb_array"), [], False
    observation, _ = env.reset(seed=0)
    while not done:
        observation, _, terminated, truncated, _ = env.step(agent.predict(observation)[0])
        frames.append(env.render())
        done = terminated or truncated
    return np.max(frames[::STEPS_BETWEEN_FRAMES], axis=0)


def main() -> None:
    import_everything(ENV)
    curve, target = Curve(), Target(SCORE)
    agent = az.make("auto", ENV, seed=SEED, threads=1).learn(reporters=[target, curve])
    with panels("front_page", 2) as (learning, picture):
        learning.plot(*np.transpose(curve.points), marker="o", markersize=3)
        learning.axhline(SCORE, color="grey", linestyle="--")
        title = f"{agent.name} on {ENV}, seed {SEED}"
        learning.set(title=title, xlabel="seconds of training on one core", ylabel="mean return")
        picture.imshow(flight(agent))
        picture.set_title(f"Its landing after {agent.tally.seconds:.1f} seconds")
        picture.set_axis_off()


if __name__ == "__main__":
    main()
