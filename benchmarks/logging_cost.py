"""What each way of logging adds to a run's wall time. W&B runs offline.

    python benchmarks/logging_cost.py [--seconds 10] [--repeats 3]

"Start and end" is paid once for each run, and imports once for each process. "While training" is
the time spent logging rows, as a share of the time spent learning.
"""

import argparse
import importlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import agentzoo

# The last asks for a row after every update.
RUNS: list[tuple[str, str, dict[str, int]]] = [
    ("cem", "Pendulum-v1", {}),
    ("a2c", "CartPole-v1", {}),
    ("a2c", "CartPole-v1", {"log_every": 1}),
]
REPORTERS = {"local log": [], "+ W&B": ["wandb"], "+ TensorBoard": ["tensorboard"]}


class Stopwatch(agentzoo.Reporter):
    """As the last reporter, it notes when the others have started and when learning is over."""

    def on_start(self, agent: agentzoo.Agent) -> None:
        self.started = self.updated = time.perf_counter()

    def on_update(self, agent: agentzoo.Agent) -> None:
        self.updated = time.perf_counter()


def measure(agent: agentzoo.Agent, reporters: list[str], out: Path) -> tuple[float, float, float]:
    """Seconds spent learning, on logging meanwhile, and before and after."""
    watch, start = Stopwatch(), time.perf_counter()
    run = agentzoo.train(agent, out, reporters=[*reporters, watch], episodes=1)
    whole, during = time.perf_counter() - start, watch.updated - watch.started
    return run.summary.train_seconds, during - run.summary.train_seconds, whole - during


def budget(algorithm: str, env: str, seconds: float) -> int:
    """The steps that take about this long, once the caches are warm."""
    agent = agentzoo.make(algorithm, env, total_steps=10**9).learn(100_000)
    steps, start = agent.num_timesteps, time.perf_counter()
    agent.learn(200_000)
    return int(seconds * (agent.num_timesteps - steps) / (time.perf_counter() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="about how long each run is")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", WANDB_SILENT="true")
        os.environ.update(WANDB_DATA_DIR=scratch, WANDB_CACHE_DIR=scratch)
        for module in ("wandb", "torch.utils.tensorboard"):
            start = time.perf_counter()
            importlib.import_module(module)
            print(f"Importing {module}: {time.perf_counter() - start:.2f} s")
        print("\n| Run | Logging | Learning | While training | Start and end |")
        print("|---|---|---|---|---|")
        for algorithm, env, settings in RUNS:
            steps = budget(algorithm, env, arguments.seconds)
            title = ", ".join([f"{algorithm} on {env}", *(f"{k}={v}" for k, v in settings.items())])
            for name, reporters in REPORTERS.items():
                trials = [
                    measure(
                        agentzoo.make(algorithm, env, total_steps=steps, **settings),
                        reporters,
                        Path(tempfile.mkdtemp(dir=scratch)),
                    )
                    for _ in range(arguments.repeats)
                ]
                learning, logging, fixed = map(statistics.median, zip(*trials, strict=True))
                print(
                    f"| {title} | {name} | {learning:.1f} s | {logging / learning:.1%} "
                    f"| {fixed:.2f} s |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
