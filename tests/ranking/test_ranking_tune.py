import json
from concurrent.futures import Future

import cloudpickle
import pytest
from ranking_samples import ECHO, register_counter

import agentzoo
from agentzoo import UsageError
from agentzoo.ranking import tune
from agentzoo.ranking.running import jobs, protocol, workers
from agentzoo.ranking.tuning import search, space
from agentzoo.ranking.tuning.problem import Aim, Range

pytest.importorskip("optuna")


@pytest.fixture(autouse=True)
def _counter(monkeypatch):
    register_counter(monkeypatch)


@pytest.fixture
def submitted(monkeypatch):
    """Jobs run in this process, which spares each test a worker's start."""
    seen = []

    class Inline(workers.Workers):
        def warm_up(self, runs):
            pass

        def prepare(self, *call):
            return jobs.call(*call)

        def submit(self, job):
            seen.append(job)
            future = Future()
            future.set_result(cloudpickle.dumps((protocol.perform(job), None)))
            return future

    monkeypatch.setattr(search, "Workers", Inline)
    return seen


def trials(folder):
    return json.loads((folder / "search.json").read_text())["trials"]


def test_a_search_finds_the_optimum_and_make_reads_its_config(tmp_path):
    tuned = tune("counter", ECHO, tmp_path, trials=30, seeds=2, steps=30, jobs=1)
    assert tuned.settings["offset"] == pytest.approx(3, abs=0.5)
    assert tuned.starting_value == pytest.approx(300)
    assert tuned.value == pytest.approx(330, abs=5)
    assert tuned.pruned > 0
    assert {len(t["values"]) for t in trials(tmp_path) if t["status"] == "pruned"} == {1}
    assert all(
        (t["status"] == "failed") == (t["settings"]["offset"] < -8) for t in trials(tmp_path)
    )
    settings = agentzoo.make("counter", ECHO, config=tuned.config).settings
    assert (settings.offset, settings.total_steps) == (tuned.settings["offset"], 30)


def test_a_search_goes_on_where_it_was_and_only_with_the_same_options(tmp_path, submitted):
    options = {"seeds": 1, "steps": 30, "jobs": 1}
    tune("counter", ECHO, tmp_path, trials=3, **options)
    first = trials(tmp_path)
    tuned = tune("counter", ECHO, tmp_path, trials=6, **options)
    assert trials(tmp_path)[:3] == first
    assert len({t["settings"]["offset"] for t in trials(tmp_path)}) == 6
    assert sum(job.seed == search.FIRST_SEED for job in submitted) == 6
    assert min(job.seed for job in submitted) > 10_000
    assert min(job.first_evaluation_seed for job in submitted) > 10_000
    submitted.clear()
    assert tune("counter", ECHO, tmp_path, trials=6, **options) == tuned
    assert not submitted
    with pytest.raises(UsageError, match="holds another search"):
        tune("counter", ECHO, tmp_path, trials=7, **options | {"steps": 60})
    assert len(trials(tmp_path)) == 6


@pytest.mark.usefixtures("submitted")
def test_the_starting_settings_win_if_no_trial_beats_them(tmp_path, monkeypatch):
    from agentzoo.core.registry import registry

    (tmp_path / "counter.yaml").write_text("default: {offset: 3}")
    monkeypatch.setattr(registry(), "config_folders", [tmp_path])
    tuned = tune("counter", ECHO, tmp_path / "out", trials=3, seeds=1, steps=30)
    assert tuned.settings == {"offset": 3, "total_steps": 30}
    with pytest.raises(UsageError, match="would be replaced"):
        tune("counter", ECHO, tmp_path, trials=1, steps=30)


@pytest.mark.usefixtures("submitted")
@pytest.mark.parametrize("objective", ["steps", "seconds"])
def test_tuning_for_time_prefers_any_hit_to_a_miss(tmp_path, objective):
    options = {"objective": objective, "target_return": 310, "fixed": {"net_arch": []}}
    tuned = tune("counter", ECHO, tmp_path, trials=15, seeds=1, steps=30, jobs=1, **options)
    assert tuned.starting_value is None
    assert 0 < tuned.value <= 30
    assert 1 <= tuned.settings["offset"] <= 5


def test_ranges_come_from_the_settings():
    problem = space.pose(Aim("cem", "CartPole-v1", "return", 100, None, 1, {"extra_noise": 0.1}))
    assert problem.space["population"] == Range(16, 256, whole=True, log=True)
    assert problem.space["noise_decay"] == Range(0.8, 1.0, whole=False, log=False)
    assert [] in problem.space["net_arch"]
    assert "extra_noise" not in problem.space


@pytest.mark.usefixtures("submitted")
@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole-v1", {}, "needs continuous actions"),
        (ECHO, {"fixed": {"ofset": 1}}, "Did you mean 'offset'"),
        (ECHO, {"fixed": {"offset": 1, "net_arch": []}}, "no setting left"),
        (ECHO, {"objective": "steps"}, "no reference score"),
        (ECHO, {"seeds": 0}, "--seeds cannot be 0"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, env, options, message):
    with pytest.raises(UsageError, match=message):
        tune("counter", env, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.usefixtures("submitted")
@pytest.mark.parametrize("name", agentzoo.algorithms())
def test_every_algorithms_ranges_hold_valid_settings(tmp_path, name):
    env = "Pendulum-v1" if "continuous" in agentzoo.algorithms()[name].actions else "CartPole-v1"
    tuned = tune(name, env, tmp_path, trials=4, seeds=1, steps=200, fixed={"compile": False})
    assert tuned.failed == 0
    assert agentzoo.make(name, env, config=tuned.config).settings.total_steps == 200
