"""A real training process is killed at random moments, and must end as if it never was."""

import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pytest
from cli_support import A2C, rows_of, same_weights

from agentzoo.cli.main import main

# A save after every update, so that most kills fall inside one.
OPTIONS = ["--save-every=0", "--episodes=2", "--quiet"]


def run_and_kill(arguments, has_begun, delay):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm_up"])
    process = context.Process(target=main, args=(arguments,))
    process.start()
    while process.is_alive() and not has_begun():
        time.sleep(0.002)
    time.sleep(delay)
    process.kill()
    process.join()
    return process.exitcode


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kills", "run"),
    [
        (50, ["a2c", "CartPole-v1", *A2C, "--steps=60000"]),
        (10, ["cem", "Pendulum-v1", "--steps=4e6", "--set=population=8", "--target-return=0"]),
    ],
    ids=["a2c", "cem with a target"],
)
def test_sigkill_at_random_moments_loses_nothing(cli, monkeypatch, kills, run):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    assert cli("train", *run, "--episodes=2", "--out=whole").status == 0
    moments, record = random.Random(0), Path("broken/run.json")
    first = run_and_kill(["train", *run, *OPTIONS, "--out=broken"], record.exists, 0)
    assert first == -signal.SIGKILL
    for _ in range(kills - 1):
        # Some kills fall while it starts, and the others once the log has grown.
        written, rows = record.stat().st_mtime_ns, Path("broken/metrics.jsonl")
        size = rows.stat().st_size if rows.exists() else 0
        early = moments.random() < 0.2

        def has_begun(written=written, size=size, early=early, rows=rows):
            if early:
                return record.stat().st_mtime_ns != written
            return rows.exists() and rows.stat().st_size > size

        delay = moments.uniform(0, 0.005 if early else 0.08)
        assert run_and_kill(["resume", "broken", *OPTIONS], has_begun, delay) == -signal.SIGKILL
    assert cli("resume", "broken", "--episodes=2").status == 0
    assert rows_of("broken") == rows_of("whole")
    assert same_weights("broken", "whole")
    assert not list(Path("broken").glob("*.partial"))
