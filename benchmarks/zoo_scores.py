"""The score of each algorithm's zoo config, at that config's own budget.

    python benchmarks/zoo_scores.py [ALGORITHM...] [--large] [--seconds 5]

It covers classic control, or with `--large` the landers and MuJoCo. Each pair that has a config
trains on seeds 100, 101 and 102, but starts no further seed after `--seconds` of training. A run's
score is the mean of 100 deterministic episodes on the stock env, or of 10 with `--large`.
"""

import argparse
import statistics

import agentzoo
from agentzoo.run.yaml_files import read_yaml
from agentzoo.stopwatch import COMPILING
from agentzoo.zoo_folder import ZOO_FOLDER

CLASSIC = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"]
LARGE = ["LunarLander-v3", "LunarLanderContinuous-v3", "Swimmer-v5", "Hopper-v5", "HalfCheetah-v5"]


def cell(name: str, env: str, seconds: float) -> str:
    if env not in read_yaml(ZOO_FOLDER / f"{name}.yaml"):
        return ""
    scores = []
    for seed in (100, 101, 102):
        seconds -= COMPILING.seconds
        agent = agentzoo.make(name, env, seed=seed, device="cpu").learn()
        seconds += COMPILING.seconds - agent.tally.seconds
        scores.append(agent.evaluate(100 if env in CLASSIC else 10).mean)
        agent.close()
        if seconds <= 0:
            break
    budget = agent.settings.total_steps
    shown = f"{budget / 1e6:g}M" if budget >= 1e6 else f"{budget / 1e3:g}k"
    return f"{round(statistics.mean(scores)):,} ({shown}, {len(scores)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(agentzoo.algorithms()))
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--seconds", type=float, default=5.0)
    arguments = parser.parse_args()
    envs = LARGE if arguments.large else CLASSIC
    print("| | " + " | ".join(envs) + " |\n" + "|---" * (len(envs) + 1) + "|")
    for name in arguments.names:
        cells = [cell(name, env, arguments.seconds) for env in envs]
        if any(cells):
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
