import json
import shutil
import sys

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agentzoo
from agentzoo_plugins.tensorboard_reporter import TensorBoard


def small():
    settings = {"total_steps": 300, "n_envs": 4, "n_steps": 5, "log_every": 100, "compile": False}
    return agentzoo.make("a2c", "CartPole-v1", **settings)


def points(folder, name):
    return [(e.step, e.value) for e in EventAccumulator(str(folder)).Reload().Scalars(name)]


def test_events_match_the_local_log_after_going_back_to_a_checkpoint(tmp_path):
    run = tmp_path / "run"
    agentzoo.train(small(), run, reporters=["tensorboard"], episodes=1)
    shutil.copy(run / "model.zip", tmp_path)
    agentzoo.resume(run, steps=400, episodes=1)
    shutil.copy(tmp_path / "model.zip", run)
    agentzoo.resume(run, steps=500, episodes=1)
    rows = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    expected = [(row["steps"], row["episodes"]) for row in rows if "episodes" in row]
    assert [steps for steps, _ in expected] == [100, 200, 300, 400, 500]
    assert points(run / "tensorboard", "episodes") == expected


def test_without_a_runs_folder_it_takes_the_one_given_or_makes_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small().learn(100, reporters=["tensorboard", TensorBoard("mine")])
    [made] = tmp_path.glob("runs/a2c-CartPole-v1-*/tensorboard")
    assert points(made, "updates") == points("mine", "updates") == [(100, 5)]


def test_a_missing_extra_is_named_before_any_file_is_written(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(agentzoo.UsageError, match=r"\[tensorboard\]"):
        agentzoo.train(small(), tmp_path / "run", reporters=["tensorboard"])
    assert not list(tmp_path.iterdir())
