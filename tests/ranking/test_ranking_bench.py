"""Whole benches, in worker processes. Each start of a worker takes some seconds."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from ranking_samples import counter, echo_suite, register_counter, run, store

from agentzoo import UsageError
from agentzoo.ranking import bench, benching, leaderboard, records
from agentzoo.ranking.running.jobs import Cell, Job
from agentzoo.ranking.running.process import Process

HERE = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
WITH_COUNTER = "import agentzoo, ranking_samples; agentzoo.register(ranking_samples.Counter); "
COMMAND = [sys.executable, "-c", f"{WITH_COUNTER}from agentzoo.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def _counter(monkeypatch):
    register_counter(monkeypatch)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_faults_count_against_their_entrant_and_the_others_go_on(tmp_path):
    diary = tmp_path / "diary"
    faulty = [counter(fault, fault=fault, diary=str(diary)) for fault in ("raise", "die", "hang")]
    suite = echo_suite(counter("counter", fault="compile"), "dqn", *faulty, timeout=3, steps=30)
    ranked = bench(suite, tmp_path / "out", jobs=1).to_dict()
    found = {r["entrant"]: (r["status"], r["error"] or "") for r in ranked["runs"]}
    assert found.pop("counter") == ("ok", "")
    assert found.pop("dqn") == ("unsupported", "")
    for name, cause in (("raise", "on purpose"), ("die", "exit status 9"), ("hang", "hung")):
        assert found[name][0] == "failed"
        assert cause in found[name][1]
    assert ranked == leaderboard(tmp_path / "out").to_dict()
    pids, threads = zip(*map(str.split, lines(diary)), strict=True)
    assert pids[0] == pids[1] != pids[2]  # An exception costs no new worker.
    assert set(threads) == {"1"}
    assert all(is_gone(int(pid)) for pid in pids)


@pytest.mark.parametrize(
    "ending", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_killed_bench_resumes_and_reruns_nothing_finished(tmp_path, ending):
    diary, stored = tmp_path / "diary", tmp_path / "out" / records.FILE
    suite = echo_suite(counter("x", diary=str(diary), pause=0.05), seeds=5)
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    command = [*COMMAND, "bench", "suite.yaml", "--out", "out", "--jobs", "1", "--json"]
    options = {"cwd": tmp_path, "env": os.environ | HERE, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        wait_for(lambda: len(lines(stored)) >= 2 or process.poll())
        with (
            pytest.raises(UsageError, match="Another process"),
            benching.RunFolder(stored.parent).locked(),
        ):
            pass
        os.killpg(process.pid, ending)
    wait_for(lambda: is_gone(int(lines(diary)[0].split()[0])))
    finished, started = lines(stored), len(lines(diary))
    assert 2 <= len(finished) < 5

    ranked = json.loads(subprocess.check_output(command, **options))
    assert [(r["seed"], r["status"]) for r in ranked["runs"]] == [(n, "ok") for n in range(5)]
    assert lines(stored)[: len(finished)] == finished
    assert len(lines(diary)) - started == 5 - len(finished)


def test_what_a_folder_still_needs(tmp_path):
    def waiting(fingerprint, retry_failed=False):
        blank = run("x", "unsupported", fingerprint=fingerprint)
        cell = Cell(blank, Job("x", {}, "A-v0", blank.task), seeds=3)
        return [job.seed for _, job in benching._take_stock(tmp_path, [cell], retry_failed)[1]]

    store(tmp_path, [run("x", 0.1), run("x", "failed", 1), run("x", 0.9, fingerprint="changed")])
    assert waiting("changed") == [1, 2]
    assert waiting("new") == [0, 1, 2]
    assert waiting("f") == [2]
    assert [r["score"] for r in leaderboard(tmp_path).to_dict()["runs"]] == [0.1, 0]
    assert waiting("f", retry_failed=True) == [1, 2]
    assert "changed" in (tmp_path / records.FILE).read_text()


SCRIPT = """
import gymnasium as gym
import agentzoo as az
from agentzoo.ranking import bench

class Stick(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make("CartPole-v1"))

class BestSettings(az.SearchSettings):
    sigma: az.Positive = az.setting(1.0, "The spread.", tune=(0.1, 2.0))

class Best(az.Search[BestSettings]):
    def propose(self):
        noise = self.random.normal(1, 16, self.policy.size)
        return self.policy.vector() + self.settings.sigma * noise

    def update(self, candidates, returns):
        self.policy.set_vector(candidates[0, returns[0].argmax()])

print("once")
gym.register("Stick-v0", Stick, max_episode_steps=100, reward_threshold=90)
board = bench("quick", "out", algos=[Best, "random"], envs=["Stick-v0"], steps=3000, jobs=1)
print(*[(e["name"], e["rank"]) for e in board.to_dict()["entrants"]])
"""


def test_a_script_ranks_its_own_algorithm_on_its_own_env(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    output = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert output == "once\n('best', 1) ('random', 2)\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "clasic", "--out", "out"], "Did you mean 'classic'?"),
        (["bench", "classic", "--track", "smal", "--out", "out"], "Did you mean 'small'?"),
        (["bench", "quick", "--seeds", "1e9", "--out", "out"], "--seeds cannot be"),
        (["bench", "quick", "--algos", "cme", "--jobs", "1", "--out", "out"], "--algos: cme: Unk"),
        (["leaderboard", "nowhere", "--out", "out"], "no results in nowhere"),
        (["tune", "cem", "CartPole-v1", "--objective", "step"], "Did you mean 'steps'?"),
    ],
)
def test_a_mistake_exits_with_one_message_and_writes_nothing(tmp_path, arguments, message):
    command = [sys.executable, "-m", "agentzoo", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(tmp_path):
    pytest.importorskip("distributed")
    diary, contact = tmp_path / "diary", tmp_path / "scheduler.json"
    slow = counter("slow", diary=str(diary), pause=0.03)
    suite = echo_suite(slow, counter("dies", fault="die") | {"seeds": 1}, "cem", seeds=4, steps=900)
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(psutil.Popen(command, env=os.environ | HERE, **options))
            stack.callback(lambda: is_gone(process.pid) or process.kill())
            return process

        def dask(name, *arguments):
            (folder := tmp_path / name).mkdir()
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            return start(sys.executable, "-m", "dask", *arguments, *local, cwd=folder)

        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", str(contact))
        wait_for(lambda: lines(contact)[-1:] == ["}"])
        address = json.loads(contact.read_text())["address"]
        workers = [dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in "ab"]
        arguments = ["bench", "suite.yaml", "--out", "remote", "--cluster", address]
        client = start(*COMMAND, *arguments, cwd=tmp_path)
        wait_for(lambda: lines(diary) or client.poll())
        running = psutil.Process(int(lines(diary)[0].split()[0]))
        (victim,) = [worker for worker in workers if worker.pid == running.ppid()]
        victim.kill()
        assert client.wait() == 0
        assert all(is_gone(int(line.split()[0])) for line in lines(diary))
        assert len(lines(diary)) == 5  # The run that was cut short was run again.

    def scores(ranked):
        return [
            (r["entrant"], r["seed"], r["status"], r["mean_return"])
            for r in ranked.to_dict()["runs"]
        ]

    assert scores(leaderboard(tmp_path / "remote")) == scores(
        bench(suite, tmp_path / "local", jobs=2)
    )


def test_a_killed_worker_leaves_no_temporary_files():
    worker = Process()
    request = pickle.dumps((None, pickle.dumps(("os:getenv", "TMPDIR"))))
    scratch = Path(pickle.loads(worker.call(request, timeout=60))[0])
    (scratch / "unpacked").touch()
    worker.kill()
    assert not scratch.exists()
