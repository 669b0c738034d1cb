"""Env steps per second of whole training, beside the peers, each pinned to one core (Linux).

    python benchmarks/throughput.py [WORD...] [--two-cores]

With words, only the rows whose names hold one of them. The first run installs the peers.
`--two-cores` gives what a second core gains instead.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
PEERS = [
    "stable-baselines3==2.9.2",
    "sb3-contrib==2.9.2",
    "sbx-rl==0.28.0",
    "rejax==0.1.3",
    "gymnax==0.0.9",
    "envpool==1.2.5",
    "gymnasium[mujoco,box2d]",
]

Case = tuple[str, dict[str, Any]]


class Row(NamedTuple):
    name: str
    ours: dict[str, Any]
    peers: dict[str, Case]
    on_two_cores: bool = False


def sb3(
    algorithm: str, env: str, steps: int, package: str = "stable_baselines3", **keywords: Any
) -> Case:
    return "sb3_like", {
        "package": package,
        "algorithm": algorithm,
        "env": env,
        "steps": steps,
        **keywords,
    }


def population(size: int) -> Row:
    ours = {
        "algorithm": "cem",
        "env": "Pendulum-v1",
        "steps": 4_000_000,
        "population": size,
        "net_arch": [16],
    }
    return Row(
        f"CEM, Pendulum, population {size}",
        ours,
        {"gymnax": ("gymnax_population", {"population": size})},
        size >= 1024,
    )


def a2c(env: str, n_envs: int, n_steps: int) -> Row:
    shape, steps = {"n_envs": n_envs, "n_steps": n_steps}, n_envs * n_steps
    slice_steps = steps * min(max(200_000 // steps, 1), 1000)
    peers = {
        "rejax": ("rejax_a2c", {"env": env, "steps": slice_steps, **shape}),
        "SB3": sb3("A2C", env, slice_steps // 20, **shape),
    }
    ours = {"algorithm": "a2c", "env": env, "steps": slice_steps, "activation": "tanh", **shape}
    return Row(f"A2C, {env}, {n_envs} x {n_steps}", ours, peers, n_envs >= 256)


def off_policy(algorithm: str, env: str, layers: list[int], steps: int, **shared: Any) -> Row:
    shared |= {"batch_size": 256, "learning_starts": 300}
    packages = {"SBX": "sbx"} if algorithm == "DDPG" else {}
    peers = {
        name: sb3(algorithm, env, steps, package, policy_kwargs={"net_arch": layers}, **shared)
        for name, package in (packages | {"SB3": "stable_baselines3"}).items()
    }
    ours = {
        "algorithm": algorithm.lower(),
        "env": env,
        "steps": steps,
        "net_arch": layers,
        **shared,
    }
    return Row(f"{algorithm}, {env}, {'x'.join(map(str, layers))}", ours, peers)


def beside_bare(algorithm: str, env: str, steps: int, **settings: Any) -> Row:
    busy = {"busy_seconds": settings["busy_seconds"]} if "busy_seconds" in settings else {}
    bare: Case = (
        ("bare_loop", {"n_envs": 16, **busy})
        if env == "plain"
        else ("bare_envpool", {"env": env, "n_envs": 16})
    )
    name = f"{algorithm.upper()}, {env}{' (2 ms a step)' if busy else ''}, 16 envs"
    ours = {"algorithm": algorithm, "env": env, "steps": steps, **settings}
    return Row(name, ours, {"bare": bare}, env != "plain" or bool(busy))


PPO = {"n_envs": 8, "n_steps": 256, "batch_size": 64, "n_epochs": 10}
ROWS = [
    *map(population, (1024, 64, 200, 10_000)),
    a2c("CartPole-v1", 256, 16),
    a2c("CartPole-v1", 8, 5),
    a2c("Acrobot-v1", 32, 12),
    off_policy("DDPG", "Pendulum-v1", [64, 64], 300),
    off_policy("DDPG", "Pendulum-v1", [400, 300], 60),
    off_policy("TD3", "Pendulum-v1", [64, 64], 300),
    off_policy("SAC", "Pendulum-v1", [64, 64], 200),
    off_policy("DQN", "CartPole-v1", [64, 64], 2000, train_freq=4),
    Row(
        "PPO, CartPole-v1, 8 x 256",
        {"algorithm": "ppo", "env": "CartPole-v1", "steps": 2048, "activation": "tanh", **PPO},
        {"SB3": sb3("PPO", "CartPole-v1", 2048, **PPO)},
    ),
    beside_bare("ars", "HalfCheetah-v5", 16_000, common_seeds=False),
    beside_bare("a2c", "Hopper-v5", 5000),
    beside_bare("ars", "plain", 30_000),
    beside_bare("a2c", "plain", 30_000),
    beside_bare("a2c", "plain", 500, busy_seconds=0.002),
]


def measure(python: Path, script: str, case: Case, cores: list[int]) -> dict[str, float]:
    command = [
        "taskset",
        "-c",
        ",".join(map(str, cores)),
        str(python),
        str(HERE / script),
        case[0],
        json.dumps(case[1]),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    result: dict[str, float] = json.loads(done.stdout.splitlines()[-1])
    return result


def install_peers(folder: Path) -> Path:
    import torch

    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        for packages in ([f"torch=={torch.__version__.partition('+')[0]}"], PEERS):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "installed").touch()
    return python


def our_result(row: Row, cores: list[int]) -> dict[str, float]:
    result = measure(Path(sys.executable), "ours.py", ("train", row.ours), cores)
    if result["warm_up"] > 5:  # It compiled. Peak memory is for a run that finds its code cached.
        print(f"{row.name}: the first run took {result['warm_up']:.0f} s to start", file=sys.stderr)
        result = measure(Path(sys.executable), "ours.py", ("train", row.ours), cores)
    return result


def beside_peers(rows: list[Row], peers: Path, core: int) -> None:
    print("| Work | agentzoo | Peers | Ratio | Peak MiB |\n" + "|---" * 5 + "|")
    for row in rows:
        ours = our_result(row, [core])
        theirs = {
            name: measure(peers, "peers.py", case, [core]) for name, case in row.peers.items()
        }
        rates = ", ".join(f"{name} {result['rate']:,.0f}" for name, result in theirs.items())
        ratios = ", ".join(f"{ours['rate'] / result['rate']:.2f}x" for result in theirs.values())
        peaks = ", ".join(f"{result['peak_mib']:.0f}" for result in (ours, *theirs.values()))
        print(f"| {row.name} | {ours['rate']:,.0f} | {rates} | {ratios} | {peaks} |", flush=True)


def on_two_cores(rows: list[Row], cores: list[int]) -> None:
    print("| Work | Two cores against one |\n|---|---|")
    for row in rows:
        one, two = (our_result(row, cores[:count])["rate"] for count in (1, 2))
        print(f"| {row.name} | {two / one:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--two-cores", action="store_true")
    parser.add_argument("--peers", type=Path, default=HERE / ".peers", help="the peers' venv")
    arguments, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    rows = [row for row in ROWS if any(w.lower() in row.name.lower() for w in arguments.words)]
    if arguments.two_cores:
        on_two_cores([row for row in rows if row.on_two_cores], cores)
    else:
        beside_peers(rows, install_peers(arguments.peers), cores[0])


if __name__ == "__main__":
    main()
