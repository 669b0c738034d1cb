"""What every back end must hand to an algorithm, whatever the env does."""

import logging
import multiprocessing
import os
import signal
import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from trust_kit import (
    ALGORITHMS,
    BACK_ENDS,
    AsksForEpisodes,
    AsksForSteps,
    Walk,
    assert_finite,
    assert_same,
    fork_at_once,
    small,
    walk_for,
    watch,
)

import agentzoo as az

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(ERROR|multi-threaded|overflow|EnvPool|precision).*"
)
either_request = pytest.mark.parametrize("kind", [AsksForSteps, AsksForEpisodes])


@either_request
@pytest.mark.parametrize("flags", [(True, False), (False, True), (True, True)])
def test_endings_are_told_apart_and_no_reset_step_is_data(back_end, kind, flags):
    agent, seen = watch(kind, back_end(partial(Walk, flags=flags, reward=1.0)), 60)
    time, last = seen.column("time"), seen.column("time") == 2
    assert set(seen.column("episode_lengths").tolist()) == {3}
    assert set(seen.column("episode_returns").tolist()) == {3}
    assert torch.equal(seen.column("observations")[:, 0], time)
    assert torch.equal(seen.column("next_observations")[:, 0], time + 1)
    assert torch.equal(seen.column("terminated").bool(), last & flags[0])
    assert torch.equal(seen.column("truncated").bool(), last & (not flags[0]))
    assert agent.num_timesteps == len(time) == agent.policy.normalizer.sums[0, 0]
    assert agent.policy.normalizer.sums[1, 0] == time.sum()
    score = agent.evaluate(4)
    assert score.returns.tolist() == score.lengths.tolist() == [3] * 4


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.slow)])
def test_every_algorithm_learns_on_every_back_end(back_end, stride):
    envs = {}
    for name in ALGORITHMS[list(BACK_ENDS).index(back_end.name) % stride :: stride]:
        make = walk_for(name)
        if make.args not in envs:
            envs[make.args] = back_end(make)
        agent = small(name, envs[make.args])
        before = agent.policy.vector()
        agent.learn(120)
        assert_finite(agent)
        assert not torch.equal(before, agent.policy.vector()), name
        agent.close()


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_request_that_only_meets_resets_is_harmless(name):
    make = walk_for(name, length=1)
    env = gym.wrappers.vector.RecordEpisodeStatistics(gym.vector.SyncVectorEnv([make] * 3))
    fields = az.algorithms()[name].settings_class.model_fields
    agent = small(name, env, **{key: 1 for key in ("n_steps", "train_freq") if key in fields})
    assert_finite(agent.learn(30))


@either_request
def test_an_env_may_reuse_its_arrays(back_end, kind):
    if back_end.name in ("async-SameStep", "SubprocVecEnv"):
        columns = ["observations", "actions"]  # Their workers reset before they copy the last.
    else:
        columns = ["table"]
    _, copying = watch(kind, back_end(Walk), 40)
    _, sharing = watch(kind, back_end(partial(Walk, shares=True)), 40)
    for name in columns:
        assert torch.equal(copying.column(name), sharing.column(name))


@either_request
@pytest.mark.parametrize(
    ("field", "value"), [("reward", np.nan), ("reward", 1e300), ("observation", -np.inf)]
)
def test_a_bad_number_is_named_with_its_step(back_end, kind, field, value):
    env = back_end(partial(Walk, at=13, **{f"bad_{field}": value}))
    # Without shared memory, each reset takes a step of its own.
    step = {"single": "13", "async-piped": r"\d+"}.get(back_end.name, "37")
    with pytest.raises(az.NonFiniteError, match=f"{field} at step {step}"):
        watch(kind, env, 100)


def test_the_envs_error_comes_through_and_the_agent_can_be_saved(back_end, tmp_path):
    agent = small("a2c", back_end(partial(Walk, at=33, raises=partial(KeyError, "gearbox"))))
    # An SB3 worker prints the error and dies.
    with pytest.raises(EOFError if back_end.name == "SubprocVecEnv" else KeyError):
        agent.learn(1000)
    agent.save(tmp_path / "a.zip")
    resumed = az.load(tmp_path / "a.zip", Walk).learn(10)
    assert resumed.num_timesteps > agent.num_timesteps > 0


def test_evaluation_does_not_depend_on_the_back_end_or_favour_short_episodes(back_end):
    class ShortOrLong(Walk):
        def reset(self, *, seed=None, options=None):
            self.length = 1 if seed is None or seed % 2 else 100
            return super().reset(seed=seed)

    agent = small("cem", Walk)
    score = agent.evaluate(10, env=back_end(ShortOrLong))
    assert score.lengths.tolist() == [100, 1] * 5
    # SB3 rounds rewards to float32.
    np.testing.assert_allclose(score.returns, agent.evaluate(10, env=ShortOrLong()).returns, 1e-6)


@either_request
@pytest.mark.parametrize(
    "back_end", ["function", "single", "sync-NextStep", "DummyVecEnv"], indirect=True
)
def test_an_endless_env_keeps_to_the_budget_and_says_so(back_end, kind, caplog):
    with caplog.at_level(logging.WARNING, "agentzoo"):
        agent, _ = watch(kind, back_end(partial(Walk, length=None)), 6000)
    assert 6000 <= agent.num_timesteps <= 6012
    assert "cut" in caplog.text


def test_an_endless_evaluation_stops_at_its_cap_and_says_so(caplog):
    score = small("cem", partial(Walk, length=None)).evaluate(1)
    assert (score.lengths.tolist(), score.cut) == ([10_000], 1)
    assert "cut after 10,000 steps" in caplog.text


@pytest.mark.parametrize("name", ["a2c", "cem"])
def test_workers_change_no_result(name, monkeypatch):
    alone = small(name, Walk, threads=1).learn(200)
    fork_at_once(monkeypatch)
    others = set(multiprocessing.active_children())
    shared = small(name, Walk).learn(200)
    assert len(set(multiprocessing.active_children()) - others) == 2
    assert_same(alone, shared)
    shared.close()
    assert set(multiprocessing.active_children()) <= others


class TwoArgumentError(Exception):
    def __init__(self, part, reason):
        super().__init__(f"{part} is {reason}")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: TwoArgumentError("gearbox", "stuck"), "TwoArgumentError: gearbox is stuck"),
        (lambda: ValueError("gearbox", threading.Lock()), "ValueError: .*gearbox"),
        (lambda: os._exit(1), "worker process died"),
    ],
)
def test_an_awkward_failure_in_a_worker_hangs_nothing(fault, message, monkeypatch):
    fork_at_once(monkeypatch)
    agent = small("a2c", partial(Walk, at=33, raises=fault))
    with pytest.raises(RuntimeError, match=message):
        agent.learn(1000)
    if "died" in message:
        assert agent.num_timesteps < agent.learn(1).num_timesteps
    agent.close()


def test_workers_outlive_a_signal_to_the_whole_group(monkeypatch):
    fork_at_once(monkeypatch)
    others = set(multiprocessing.active_children())
    agent = small("a2c", Walk).learn(20)
    for worker in set(multiprocessing.active_children()) - others:
        os.kill(worker.pid, signal.SIGTERM)
        os.kill(worker.pid, signal.SIGINT)
    assert agent.learn(100).num_timesteps > 120
    agent.close()


@pytest.mark.parametrize("draw", [np.random.random, lambda: float(torch.rand(()))])
def test_envs_that_start_from_a_global_generator_are_not_forked(draw, monkeypatch):
    class Global(Walk):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=int(draw() * 2**24))

    fork_at_once(monkeypatch)
    others = set(multiprocessing.active_children())
    agent = small("a2c", Global).learn(50)
    assert set(multiprocessing.active_children()) <= others
    agent.close()


@pytest.mark.parametrize(
    ("result", "message"),
    [(np.zeros(2), r"\(observation, info\)"), ((np.zeros(1), {}), "gave 1 numbers")],
)
def test_a_reset_that_numpy_would_broadcast_is_refused(result, message):
    class Wrong(Walk):
        def reset(self, *, seed=None, options=None):
            return result

    with pytest.raises(az.UsageError, match=message):
        small("a2c", Wrong).learn(1)


@pytest.mark.parametrize("back_end", ["DummyVecEnv"], indirect=True)
def test_a_vec_envs_own_envs_are_called_as_it_would_call_them_and_left_in_place(back_end):
    class NoOptions(Walk):
        def reset(self, seed=None):
            return super().reset(seed=seed)

    small("a2c", env := back_end(NoOptions)).learn(20)
    assert {type(each) for each in env.envs} == {NoOptions}


def test_evaluation_freezes_a_vec_normalize_and_reports_true_returns():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([partial(Walk, reward=5.0)] * 3))
    agent = small("a2c", env).learn(60)
    count = env.obs_rms.count
    assert agent.evaluate(3).returns.tolist() == [15] * 3
    assert (env.obs_rms.count, env.training, env.norm_reward) == (count, True, True)


@either_request
@pytest.mark.parametrize("env", ["compiled", "gymnasium", "native vector", "pool"])
def test_cartpole_episodes_add_up_on_its_own_back_ends(kind, env):
    settings = {"backend": "gymnasium"} if env == "gymnasium" else {}
    made = gym.make_vec("CartPole-v1", 3) if env == "native vector" else "CartPole-v1"
    if env == "pool":
        made = pytest.importorskip("envpool").make_gymnasium("CartPole-v1", num_envs=3)
    agent, seen = watch(kind, made, 400, **settings)
    assert (agent.collector.backend == "compiled") == (env == "compiled")
    assert set(seen.column("rewards").tolist()) == {1}
    assert torch.equal(seen.column("episode_returns").long(), seen.column("episode_lengths"))
    assert seen.column("observations")[seen.column("time") == 0].abs().max() <= 0.05
    fallen = seen.column("next_observations")[:, 2].abs() > np.radians(12)
    assert torch.equal(fallen, seen.column("terminated").bool())
