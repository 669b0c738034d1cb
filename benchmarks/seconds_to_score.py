"""Seconds until `agentzoo train auto ENV --target-return R` reaches the score, on one core (Linux).

    python benchmarks/seconds_to_score.py [ENV...] [--seeds N] [--with-peer]

The first run of each env has an empty compile cache. The others, on seeds that tuning did not use,
give the medians. `--with-peer` also times the fastest SB3 entry on the classic-control envs.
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


def pinned(*command: object, **variables: str) -> dict[str, Any]:
    core, start = min(os.sched_getaffinity(0)), time.perf_counter()
    arguments = ["taskset", "-c", *map(str, (core, *command))]
    done = subprocess.run(
        arguments, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    result = json.loads(done.stdout.splitlines()[-1])
    seconds = result["train_seconds"] if result["reached"] else math.inf
    return {**result, "train_seconds": seconds, "process_seconds": time.perf_counter() - start}


def ours(env: str, seed: int, cache: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        options = ["--target-return", SCORES[env], "--seed", seed, "--out", out, "--json"]
        return pinned(
            sys.executable, "-m", "agentzoo", "train", "auto", env, *options, AGENTZOO_CACHE=cache
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=list(SCORES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--with-peer", action="store_true")
    parser.add_argument("--peers", type=Path, default=HERE / ".peers", help="the peers' venv")
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    print(
        "| Env | Score | Chosen | Reached | Seconds | Steps | Process | Empty cache | Peer |\n"
        + "|---" * 9
        + "|"
    )
    for env in arguments.envs:
        with tempfile.TemporaryDirectory() as cache:
            cold, *runs = (ours(env, seed, cache) for seed in (FIRST_SEED - 1, *seeds))
        seconds, steps, whole = (
            statistics.median(run[key] for run in runs)
            for key in ("train_seconds", "steps", "process_seconds")
        )
        peer = ""
        if arguments.with_peer and env in list(SCORES)[:3]:
            python = install_peers(arguments.peers)
            theirs = [
                pinned(python, HERE / "peers_to_score.py", env, SCORES[env], seed)
                for seed in seeds[:3]
            ]
            median = statistics.median(run["train_seconds"] for run in theirs)
            peer = f"{theirs[0]['algorithm']} {median:.3g} s: {median / seconds:.0f}x"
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
