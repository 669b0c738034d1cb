"""Every algorithm on each kind of env, through each interface, with settings that nobody tuned.

    taskset -c 0 python benchmarks/width.py [ALGORITHM...]

A rate is env steps per second from making the agent, over about half a second, with warm caches.
All the interfaces get the same settings and steps.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agentzoo
from agentzoo.ranking import bench
from agentzoo.sb3 import algorithm

ENVS = {
    "Compiled": "width_envs:Compiled-v0",
    "EnvPool": "InvertedPendulum-v5",
    "Python": "width_envs:Fast-v0",
    "2 ms": "width_envs:Slow-v0",
}
LARGE = {"n_envs": 64, "net_arch": [128, 128]}
SECONDS = 0.5
# A child's `ru_maxrss` starts at its parent's, so the child reads its own peak.
COMMAND = """
import atexit, runpy
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
runpy.run_module("agentzoo", run_name="__main__")
"""


def timed(train: Callable[[], Any]) -> tuple[int, float]:
    start = time.perf_counter()
    return train().num_timesteps, time.perf_counter() - start


def python_rate(name: str, env: str, settings: dict[str, Any]) -> tuple[int, float]:
    """The steps of a run of whole updates that lasts about SECONDS, and its rate."""
    # Two updates, since TD3 compiles one for its critics and one for its actor.
    steps = agentzoo.make(name, env, **settings).learn(1).learn(1).num_timesteps // 2
    while True:
        done, seconds = timed(lambda n=steps: agentzoo.make(name, env, **settings).learn(n))
        if seconds > SECONDS / 2:
            return done, done / seconds
        steps = int(done * min(SECONDS / seconds, 20))


def sb3_rate(name: str, env: str, steps: int, settings: dict[str, Any]) -> float:
    done, seconds = timed(lambda: algorithm(name)("MlpPolicy", env, **settings).learn(steps))
    return done / seconds


def command_line(name: str, env: str, steps: int, settings: dict[str, Any]) -> list[float]:
    """The rate that it reports, the process's other seconds, and its peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.yaml")).write_text(json.dumps(settings))
        options = ["--steps", str(steps), "--config", config, "--out", Path(folder, "run")]
        command = [sys.executable, "-c", COMMAND, "train", name, env, "--json", *options]
        start = time.perf_counter()
        output, peak = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    result = json.loads(output)
    seconds = result["train_seconds"]
    return [result["steps"] / seconds, time.perf_counter() - start - seconds, int(peak) / 1024]


def bench_rates(name: str, cases: list[tuple[str, int, dict[str, Any]]]) -> list[float]:
    tracks = {
        f"t{index}": {"envs": [env], "steps": steps, "algos": [{"name": name, "settings": given}]}
        for index, (env, steps, given) in enumerate(cases)
    }
    with tempfile.TemporaryDirectory() as folder:
        bench({"seeds": 1, "episodes": 1, "checkpoints": 1, "tracks": tracks}, folder, jobs=1)
        runs = map(json.loads, Path(folder, "runs.jsonl").read_text().splitlines())
        return [run["steps"] / run["seconds"] for run in runs]


def use_times(agent: agentzoo.Agent) -> list[float]:
    """Microseconds for `predict` on one observation; milliseconds to save, and to load."""
    observation = agent.spaces.observations.space.sample()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "agent.zip")
        calls = [
            (lambda: agent.predict(observation), 200, 1e6),
            (lambda: agent.save(path), 1, 1e3),
            (lambda: agentzoo.load(path), 1, 1e3),
        ]
        return [min(timeit.repeat(f, number=n, repeat=3)) / n * unit for f, n, unit in calls]


def row(name: str) -> list[str]:
    cells, cases, shares, processes = [name], [], [], []
    for kind, env in ENVS.items():
        given: dict[str, Any] = {"compile": True, "device": "cpu"}
        if "continuous" not in agentzoo.algorithms()[name].actions:
            env = "agentzoo/TwoState-v0" if kind == "Compiled" else env
            given |= {} if kind == "Compiled" else {"action_bins": 3}
        if "learning_starts" in agentzoo.algorithms()[name].settings_class.model_fields:
            given["learning_starts"] = 0

        settings = agentzoo.make(name, env, **given).settings.as_given()
        del settings["total_steps"], settings["policy"]
        steps, rate = python_rate(name, env, settings)
        cells.append(f"{rate:,.0f}")
        if kind != "2 ms":
            cells[-1] += f" / {python_rate(name, env, settings | LARGE)[1]:,.0f}"
        processes.append(command_line(name, env, steps, settings))
        cases.append((env, steps, settings))
        shares.append([rate, processes[-1][0], sb3_rate(name, env, steps, settings)])
    through = [[*rates, last] for rates, last in zip(shares, bench_rates(name, cases), strict=True)]
    cells += [f"{min(rates[i] / rates[0] for rates in through):.2f}" for i in (1, 2, 3)]
    env, steps, settings = cases[0]
    cells += [f"{t:.0f}" for t in use_times(agentzoo.make(name, env, **settings).learn(steps))]
    return [*cells, f"{processes[0][1]:.1f}", f"{processes[0][2]:.0f}"]


def main() -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    others = ["CLI", "SB3", "`bench`", "`predict` µs", "Save ms", "Load ms", "Start s", "MiB"]
    print("| | " + " | ".join([*ENVS, *others]) + " |\n" + "|---" * 13 + "|")
    for name in sys.argv[1:] or agentzoo.algorithms():
        print("| " + " | ".join(row(name)) + " |", flush=True)


if __name__ == "__main__":
    main()
