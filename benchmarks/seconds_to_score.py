"""Seconds until `agentzoo train auto ENV --target-return R` reaches the score, on one core (Linux).

    python benchmarks/seconds_to_score.py [ENV...] [--seeds N] [--with-peer]

The first run of each env has an empty compile cache. The others, on seeds that tuning did not use,
give the medians. `--with-peer` also times the fastest peer, on three seeds.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from throughput import HERE, install_peers

SCORES = {
    "CartPole-v1": 475,
    "Acrobot-v1": -100,
    "Pendulum-v1": -200,
    "LunarLander-v3": 200,
    "Swimmer-v5": 300,
    "Hopper-v5": 3000,
    "HalfCheetah-v5": 4000,
}
FIRST_SEED = 100
MOST_PEER_SECONDS = 120


def pinned(*command: object, **variables: str) -> dict[str, Any]:
    core, start = min(os.sched_getaffinity(0)), time.perf_counter()
    arguments = ["taskset", "-c", *map(str, (core, *command))]
    done = subprocess.run(
        arguments, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    result = json.loads(done.stdout.splitlines()[-1])
    print(result, file=sys.stderr)
    seconds = result["train_seconds"] if result["reached"] else math.inf
    return {**result, "train_seconds": seconds, "process_seconds": time.perf_counter() - start}


def ours(env: str, seed: int, cache: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        options = ["--target-return", SCORES[env], "--seed", seed, "--out", out, "--json"]
        return pinned(
            sys.executable, "-m", "agentzoo", "train", "auto", env, *options, AGENTZOO_CACHE=cache
        )


def against_peer(python: Path, env: str, our_seconds: float) -> str:
    times: list[float] = []
    for seed in range(FIRST_SEED, FIRST_SEED + 3):
        if times.count(math.inf) < 2:  # After two misses the median is a miss.
            options = env, SCORES[env], seed, MOST_PEER_SECONDS
            run = pinned(python, HERE / "peers_to_score.py", *options)
            times.append(run["train_seconds"])
    median = min(statistics.median(times), MOST_PEER_SECONDS)
    over = "over " * (median == MOST_PEER_SECONDS)
    return f"{run['algorithm']}, {over}{median:.3g} s | {over}{median / our_seconds:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=list(SCORES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--with-peer", action="store_true")
    parser.add_argument("--peers", type=Path, default=HERE / ".peers", help="the peers' venv")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    columns = [
        "Env",
        "Score",
        "Chosen",
        "Reached",
        "Seconds",
        "Steps",
        "Process",
        "Empty cache",
        "Peer",
        "Ratio",
    ]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for env in arguments.envs:
        with tempfile.TemporaryDirectory() as cache:
            cold, *runs = (ours(env, seed, cache) for seed in (FIRST_SEED - 1, *seeds))
        seconds, steps, whole = (
            statistics.median(run[key] for run in runs)
            for key in ("train_seconds", "steps", "process_seconds")
        )
        peer = (
            against_peer(install_peers(arguments.peers), env, seconds)
            if arguments.with_peer
            else "|"
        )
        reached = f"{sum(run['reached'] for run in runs)}/{len(runs)}"
        cells = [
            env,
            SCORES[env],
            cold["algorithm"],
            reached,
            f"{seconds:.3g}",
            f"{steps:,.0f}",
            f"{whole:.1f} s",
            f"{cold['train_seconds']:.1f} s",
            peer,
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
