"""Times bench and leaderboard: python benchmarks/ranking_speed.py [PART...]

The parts are scaling, overhead, aggregation and quick. Run it on two quiet cores.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from agentzoo.ranking import records
from agentzoo.ranking.records import Run, Task


def seconds(*arguments: object) -> float:
    """Of the whole command, with its start-up."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "agentzoo", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def bench(out: Path, *arguments: object) -> tuple[float, list[Run]]:
    taken = seconds("bench", *arguments, "--out", out, "--quiet")
    runs = records.read_folder(out)
    assert all(run.status == "ok" for run in runs), [run.error for run in runs]
    return taken, runs


def scaling(folder: Path) -> None:
    work = ["quick", "--algos", "reinforce", "--envs", "Pendulum-v1", "--steps", "4e6"]
    bench(folder / "warm", *work, "--seeds", 1)
    (one, alone), (two, paired) = (
        bench(folder / str(jobs), *work, "--seeds", 24, "--jobs", jobs) for jobs in (1, 2)
    )
    print(f"24 runs: {one:.1f} s with 1 job, {two:.1f} s with 2: {one / two:.2f}x")
    first, second = (np.median([run.seconds for run in runs]) for runs in (alone, paired))
    print(f"A run's own time: {first:.3f} s alone, {second:.3f} s beside another")


def overhead(folder: Path) -> None:
    """What one more run costs when it has next to nothing to learn or to evaluate."""
    suite = folder / "empty.yaml"
    suite.write_text("{envs: [CartPole-v1], algos: [cem], steps: 1, episodes: 1, checkpoints: 1}")
    _, few, many = (
        bench(folder / str(seeds), suite, "--seeds", seeds, "--jobs", 1)[0] for seeds in (1, 2, 502)
    )
    print(f"Overhead: {1000 * (many - few) / 500:.1f} ms a run, after {few:.1f} s of start-up")


def aggregation(folder: Path) -> None:
    for entrants, envs, seeds in ((20, 10, 50), (100, 10, 10), (2, 1, 5000)):
        (results := folder / f"{entrants}").mkdir()
        runs = _simulated(entrants, envs, seeds)
        (results / records.FILE).write_text("".join(run.model_dump_json() + "\n" for run in runs))
        table = seconds("leaderboard", results)
        everything = seconds("leaderboard", results, "--out", results / "site")
        print(
            f"{entrants} entrants x {envs} envs x {seeds} seeds: the table in {table:.1f} s, "
            f"every output in {everything:.1f} s"
        )


def _simulated(entrants: int, envs: int, seeds: int) -> list[Run]:
    random, runs = np.random.default_rng(0), []
    rules = {"env_digest": "", "actions": "discrete", "episodes": 20, "checkpoints": 12}
    for entrant, env, seed in np.ndindex(entrants, envs, seeds):
        curve = (np.linspace(0, 1, 12) * random.normal(60 + 60 * entrant / entrants, 20)).tolist()
        runs.append(
            Run(
                status="ok",
                entrant=f"entrant{entrant}",
                algorithm="simulated",
                seed=seed,
                suite="simulated",
                track="main",
                task=Task(env=f"Env{env}-v0", budget=10_000, reference=100, **rules),
                settings={f"setting{number}": 0.5 for number in range(30)},
                fingerprint="",
                command=[],
                mean_return=curve[-1],
                random_return=0,
                curve=curve,
            )
        )
    return runs


def quick(folder: Path) -> None:
    bench(folder / "warm", "quick", "--seeds", 1)
    taken, runs = bench(folder / "timed", "quick")
    print(f"The quick suite, once compiled: {len(runs)} runs in {taken:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scaling, overhead, aggregation, quick)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
