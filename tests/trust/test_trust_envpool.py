"""Each id for which EnvPool stands in behaves as Gymnasium's does."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
import torch
from trust_kit import AsksForEpisodes, AsksForSteps, Witness, small, watch

import agentzoo as az
from agentzoo_plugins.envpool_backend import MATCHING, EnvPool

pytest.importorskip("envpool")
pytestmark = pytest.mark.filterwarnings("ignore:.*(precision|[sS]wig).*")

MUJOCO = [env_id for env_id, (entry_point, *_) in MATCHING.items() if "mujoco" in entry_point]
LANDERS = sorted(MATCHING.keys() - MUJOCO)


def open_pool(env_id, count):
    env, backend = gym.make(env_id), EnvPool()
    assert backend.serves(gym.spec(env_id))
    spaces = az.Spaces(env.observation_space, env.action_space)
    return env, backend.open(gym.spec(env_id), spaces, count, seed=0, threads=1)


def place(env, observation):
    """The forward position that an observation leaves out affects nothing."""
    physics = env.unwrapped
    hidden = physics.model.nq + physics.model.nv - len(observation)
    state = np.concatenate([np.zeros(hidden), observation])
    physics.set_state(state[: physics.model.nq], state[physics.model.nq :])


@pytest.mark.parametrize("env_id", MUJOCO)
def test_mujoco_steps_rewards_and_endings_match(env_id):
    env, lanes = open_pool(env_id, 1)
    lane, first = np.array([0]), []
    env.action_space.seed(0)
    for episode in range(8):
        lanes.reset(lane, [0])
        first.append((lanes.observations[0].copy(), env.reset(seed=episode)[0]))
        place(env, lanes.observations[0])
        # The start was rounded to float32, and HalfCheetah is chaotic.
        for _ in range(5 if "Cheetah" in env_id else 25):
            action = env.action_space.sample()
            lanes.step(lane, action[None])
            observation, reward, terminated, truncated, _ = env.step(action)
            np.testing.assert_allclose(lanes.next_observations[0], observation, atol=2e-3)
            assert lanes.rewards[0] == pytest.approx(reward, abs=1e-3)
            assert (lanes.terminated[0], lanes.truncated[0]) == (terminated, truncated)
            if terminated:
                break
    ours, theirs = np.array(first).transpose(1, 0, 2) - np.mean(first, (0, 1))
    assert ours.std() == pytest.approx(theirs.std(), rel=0.35)


def land(env, lanes, count):
    """Returns, lengths and first observations under Gymnasium's heuristic: pool, then Gymnasium."""
    from gymnasium.envs.box2d.lunar_lander import heuristic

    ours, theirs, lane = [], [], np.array([0])
    for seed in range(count):
        lanes.reset(lane, [0])
        observation, rewards, over = lanes.observations[0], [], False
        start = observation.copy()
        while not over:
            lanes.step(lane, np.array([heuristic(env, observation)], env.action_space.dtype))
            observation, over = lanes.next_observations[0], lanes.terminated[0] | lanes.truncated[0]
            rewards.append(lanes.rewards[0])
        ours.append([sum(rewards), len(rewards), *start[:6], *np.abs(start[2:4])])
        observation, rewards, over = env.reset(seed=seed)[0], [], False
        start = observation
        while not over:
            observation, reward, *flags, _ = env.step(heuristic(env, observation))
            rewards.append(reward)
            over = any(flags)
        theirs.append([sum(rewards), len(rewards), *start[:6], *np.abs(start[2:4])])
    return np.array(ours), np.array(theirs)


@pytest.mark.parametrize("env_id", LANDERS)
@pytest.mark.parametrize("count", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_landers_score_alike(env_id, count):
    # The terrain is hidden and the engines are noisy, so only distributions can be compared.
    ours, theirs = land(*open_pool(env_id, 1), count)
    error = np.sqrt((ours.var(0) + theirs.var(0)) / count)
    assert (np.abs(ours.mean(0) - theirs.mean(0)) < 4 * error).all()


@pytest.mark.parametrize("env_id", MATCHING)
def test_spaces_and_time_limits_match(env_id):
    env, lanes = open_pool(env_id, 1)
    assert lanes.pool.observation_space.shape == env.observation_space.shape
    for bound in ("low", "high", "n"):
        ours, theirs = (getattr(each.action_space, bound, 0) for each in (lanes.pool, env))
        np.testing.assert_array_equal(ours, theirs)
    assert lanes.pool.config["max_episode_steps"] == env.spec.max_episode_steps


@pytest.mark.parametrize("kind", [AsksForSteps, AsksForEpisodes])
def test_no_reset_step_is_data_and_threads_change_nothing(kind):
    agent, seen = watch(kind, "InvertedPendulum-v5", 300, threads=1)
    assert agent.collector.backend == "envpool"
    assert seen.column("observations")[seen.column("time") == 0].abs().max() <= 0.01
    fallen = seen.column("next_observations")[:, 1].abs() > 0.2
    assert torch.equal(fallen, seen.column("terminated").bool())
    assert torch.equal(seen.column("rewards"), 1 - fallen.float())
    _, again = watch(kind, "InvertedPendulum-v5", 300, threads=2)
    assert torch.equal(seen.column("table"), again.column("table"))


def test_a_time_limit_is_a_truncation():
    _, seen = watch(AsksForSteps, "Swimmer-v5", 1004, n_envs=1)
    assert seen.column("truncated").nonzero().tolist() == [[999]]
    assert not seen.column("terminated").any()


def test_a_resumed_run_meets_new_starts(tmp_path):
    first, second = Witness(), Witness()
    small("a2c", "InvertedPendulum-v5").learn(90, reporters=[first]).save(tmp_path / "a.zip")
    az.load(tmp_path / "a.zip").learn(90, reporters=[second])
    starts = torch.cat([w.column("observations")[w.column("time") == 0] for w in (first, second)])
    assert len(starts.unique(dim=0)) == len(starts)


@pytest.mark.parametrize(
    "change", [{"max_episode_steps": 5}, {"kwargs": {"frame_skip": 1}}, {"entry_point": "my:Env"}]
)
def test_a_changed_env_is_never_swapped(change):
    assert not EnvPool().serves(dataclasses.replace(gym.spec("Hopper-v5"), **change))
