"""The score of each algorithm's zoo config on classic control, at that config's own budget.

    python benchmarks/zoo_scores.py [ALGORITHM...] [--seconds 8]

Each pair trains on seeds 100, 101 and 102, but starts no further seed after `--seconds` of
training. A run's score is the mean of 20 deterministic episodes on the stock env.
"""

import argparse
import statistics

import agentzoo
from agentzoo.stopwatch import COMPILING

ENVS = {
    "CartPole-v1": "discrete",
    "Acrobot-v1": "discrete",
    "MountainCar-v0": "discrete",
    "MountainCarContinuous-v0": "continuous",
    "Pendulum-v1": "continuous",
}


def cell(name: str, env: str, seconds: float) -> str:
    scores = []
    for seed in (100, 101, 102):
        seconds -= COMPILING.seconds
        agent = agentzoo.make(name, env, seed=seed, device="cpu").learn()
        seconds += COMPILING.seconds - agent.tally.seconds
        scores.append(agent.evaluate(20).mean)
        if seconds <= 0:
            break
    budget = agent.settings.total_steps
    shown = f"{budget / 1e6:g}M" if budget >= 1e6 else f"{budget / 1e3:g}k"
    return f"{round(statistics.mean(scores))} ({shown}, {len(scores)})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(agentzoo.algorithms()))
    parser.add_argument("--seconds", type=float, default=8.0)
    arguments = parser.parse_args()
    print("| | " + " | ".join(ENVS) + " |\n" + "|---" * (len(ENVS) + 1) + "|")
    for name in arguments.names:
        kinds = agentzoo.algorithms()[name].actions
        cells = [
            cell(name, env, arguments.seconds) if kind in kinds else ""
            for env, kind in ENVS.items()
        ]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
