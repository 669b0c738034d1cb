"""The faults that every registered algorithm must be free of."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from trust_kit import (
    ALGORITHMS,
    Walk,
    Witness,
    assert_finite,
    assert_same,
    small,
    state_of,
    task_for,
    walk_for,
)

import agentzoo as az

each_algorithm = pytest.mark.parametrize("name", ALGORITHMS)


def settings_of(name):
    return az.algorithms()[name].settings_class.model_fields


def global_state():
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    return generators, torch.get_rng_state().tolist(), torch.get_num_threads()


@each_algorithm
def test_shared_arrays_change_no_weight(name):
    assert_same(*(small(name, walk_for(name, shares=s)).learn(100) for s in (False, True)))


@each_algorithm
def test_the_normaliser_is_saved_and_is_frozen_outside_training(name, tmp_path):
    agent = small(name, walk_for(name, offset=100)).learn(100)
    before = state_of(agent)
    observations = np.random.default_rng(0).uniform([0, 90], [3, 110], (50, 2))
    actions, _ = agent.predict(observations)
    agent.evaluate(2)
    torch.testing.assert_close(state_of(agent), before, rtol=0, atol=0)
    agent.save(tmp_path / "a.zip")
    np.testing.assert_array_equal(az.load(tmp_path / "a.zip").predict(observations)[0], actions)


@each_algorithm
@pytest.mark.parametrize("field", ["reward", "observation"])
def test_nan_from_the_env_leaves_the_last_weights(name, field, tmp_path):
    agent = small(name, walk_for(name, at=13, **{f"bad_{field}": np.nan}))
    with pytest.raises(az.NonFiniteError, match=f"{field} at step"):
        agent.learn(1000)
    assert_same(agent, small(name, walk_for(name)).learn(agent.num_timesteps))
    agent.save(tmp_path / "a.zip")


@each_algorithm
@pytest.mark.parametrize("fault", ["rate", "rewards"])
def test_huge_numbers_never_leave_weights_that_are_not_finite(name, fault, tmp_path):
    rates = [key for key in ("learning_rate", "sigma", "target_kl") if key in settings_of(name)]
    settings = dict.fromkeys(rates, 1e38) if fault == "rate" else {}
    env = walk_for(name, at=5, bad_reward=3e38 if fault == "rewards" else 0.0)
    agent = small(name, env, **settings)
    try:
        agent.learn(150)
    except az.NonFiniteError as error:
        assert "at step" in str(error)  # noqa: PT017
    assert all(weight.isfinite().all() for weight in agent.algorithm.parameters())
    agent.save(tmp_path / "a.zip")


@each_algorithm
@pytest.mark.parametrize("reward", [0.0, 7.0])
def test_equal_returns_give_a_finite_and_modest_update(name, reward):
    agent = small(name, walk_for(name, reward=reward))
    before = agent.policy.vector()
    assert_finite(agent.learn(100))
    assert (agent.policy.vector() - before).abs().max() < 5


@each_algorithm
@pytest.mark.parametrize("least", [1, 2])
def test_the_smallest_batches_work_or_are_refused(name, least):
    sizes = ("n_envs", "n_episodes", "n_steps", "population", "batch_size", "train_freq")
    settings = {key: least for key in sizes if key in settings_of(name)}
    try:
        agent = small(name, walk_for(name, length=1), **settings)
    except az.UsageError:
        assert least == 1
        return
    assert_finite(agent.learn(24))


@each_algorithm
def test_nothing_else_in_the_program_changes_a_run_or_is_changed_by_it(name):
    class Meddler(az.Reporter):
        def on_update(self, agent):
            agent.evaluate(1, deterministic=False)
            agent.predict(np.zeros(2), deterministic=False)

        def on_step(self, agent, step):
            pass

    env, before = walk_for(name), global_state()
    alone = small(name, env).learn(80)
    assert global_state() == before
    torch.rand(1), np.random.random(), random.random()
    disturbed = small(name, env)
    small(name, env, seed=1).learn(20)
    assert_same(alone, disturbed.learn(80, reporters=[Meddler(), Witness()]))


def test_the_callers_torch_modes_are_set_aside_and_put_back():
    plain = small("a2c", Walk).learn(50)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            odd = small("a2c", Walk).learn(50)
            assert torch.is_inference_mode_enabled()
        assert torch.get_default_dtype() is torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert_same(plain, odd)


def test_agents_in_threads_are_independent():
    def run(seed):
        return small("a2c", Walk, seed=seed, net_arch=[16] * 8).learn(30)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(run, range(4)))
    for seed, agent in enumerate(together):
        assert_same(agent, run(seed))


@each_algorithm
@pytest.mark.parametrize("compiled", [True, False])
def test_resuming_is_exact(name, compiled, tmp_path):
    env = task_for(name) if compiled else walk_for(name)
    schedule = {"learning_rate": [1e-2, 1e-3]} if "learning_rate" in settings_of(name) else {}
    agent = small(name, env, total_steps=1000, **schedule).learn(100)
    agent.save(tmp_path / "a.zip")
    resumed = az.load(tmp_path / "a.zip", None if compiled else env)
    assert_same(agent.learn(100), resumed.learn(100))


def test_resuming_in_mid_episode_restarts_on_new_seeds(tmp_path):
    seeds = []

    class Noting(Walk):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    small("a2c", lambda: Noting(length=5)).learn(30).save(tmp_path / "a.zip")
    az.load(tmp_path / "a.zip", lambda: Noting(length=5)).learn(30)
    assert len(set(seeds)) == len(seeds) > 12


@each_algorithm
def test_the_steps_reported_are_those_taken_and_stop_at_the_first_update_past_the_budget(name):
    envs = []

    def make():
        envs.append(walk_for(name, length=200)())
        return envs[-1]

    agent, seen = small(name, make), Witness()
    agent.learn(101, reporters=[seen])
    assert agent.num_timesteps == sum(env.calls for env in envs) == seen.rows[-1]["steps"]
    assert agent.num_timesteps - seen.rollouts[-1].steps < 101 <= agent.num_timesteps


@each_algorithm
def test_an_action_space_that_it_cannot_serve_is_refused_with_the_alternatives(name):
    for kind in ("discrete", "continuous"):
        if kind in az.algorithms()[name].actions:
            assert small(name, Walk(kind)).spaces.actions.kind == kind
        else:
            with pytest.raises(az.UsageError, match=r"can serve it: .*a2c.*cem"):
                az.make(name, Walk(kind))


@each_algorithm
def test_what_cannot_fit_in_memory_is_refused_with_its_size(name):
    sizes = ("population", "buffer_size", "batch_size", "n_episodes", "train_freq")
    huge = [{key: 10**13} for key in sizes if key in settings_of(name)]
    huge += [{"net_arch": [10**7, 10**7]}]
    if per_env := az.algorithms()[name].settings_class.per_env_steps:
        huge = [each for each in huge if "batch_size" not in each] + [{per_env: 10**13}]
    for settings in huge:
        with pytest.raises(az.UsageError, match=r"would need [\d,.]+ GiB"):
            small(name, walk_for(name), **settings).learn(50)
