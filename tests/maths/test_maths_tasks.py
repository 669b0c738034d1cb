"""Compiled tasks against the Python envs that they stand in for."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from maths_kit import Point, bare, collect, error, shake
from scipy import stats

import agentzoo as az
from agentzoo.core.collecting import compiled
from agentzoo.envs import ids
from agentzoo.envs.own import LQR, FiniteMDP
from agentzoo.native.tasks import TASKS


def state_of(env_id, observation):
    angles = {"Pendulum-v1": 1, "Acrobot-v1": 2}.get(env_id, 0)
    cosines, sines = observation[: 2 * angles].reshape(-1, 2).T
    return np.concatenate([np.arctan2(sines, cosines), observation[2 * angles :]])


def pumping(agent):
    """Push with the last speed, which reaches the goals, the walls and the limits of speed."""
    layer = agent.policy.network.layers[0]
    outputs = layer.weight.shape[0]
    layer.weight.detach()[:, -1] = 300 * (torch.linspace(-1, 1, outputs) if outputs > 1 else 1)


@pytest.mark.parametrize("pump", [False, True])
@pytest.mark.parametrize("env_id", TASKS)
def test_a_classic_task_steps_as_gymnasiums_does(env_id, pump):
    agent, env = (
        bare("reinforce", env_id, policy="linear", log_std_init=0),
        gym.make(env_id).unwrapped,
    )
    assert agent.collector.backend == "compiled"
    if pump:
        pumping(agent)
    rollout = collect(agent, az.Episodes(3))
    actions = agent.spaces.actions.decode(rollout.actions.numpy())
    for row, observation in enumerate(rollout.observations.double().numpy()):
        env.reset(seed=None if row else 0)
        env.state = state_of(env_id, observation)
        following, reward, terminated, _, _ = env.step(actions[row])
        assert np.allclose(rollout.next_observations[row], following, rtol=2e-4, atol=2e-5)
        assert rollout.rewards[row].item() == pytest.approx(reward, abs=1e-4)
        assert rollout.terminated[row] == terminated
    going_on = rollout.ends[:-1] == 0
    assert rollout.next_observations[:-1][going_on].equal(rollout.observations[1:][going_on])
    assert (rollout.time[rollout.truncated > 0] == gym.spec(env_id).max_episode_steps - 1).all()
    if pump and env_id != "Pendulum-v1":
        assert rollout.terminated.any()


@pytest.mark.parametrize("env_id", TASKS)
def test_a_classic_task_starts_as_gymnasiums_does(env_id):
    ours = collect(bare("reinforce", env_id, max_episode_steps=1), az.Episodes(1000)).observations
    env = gym.make(env_id)
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(1000)])
    assert stats.ks_2samp(ours.numpy(), theirs).pvalue.min() > 1e-3


@pytest.mark.filterwarnings("ignore:.*(symmetric and normalized|too (low|high))")
@pytest.mark.parametrize("env_id", [*ids.TASKS, "agentzoo/FiniteMDP-v0"])
def test_an_own_task_passes_gymnasiums_checker(env_id):
    check_env(gym.make(env_id).unwrapped)
    assert bare("cem", env_id).collector.backend == "compiled"


@pytest.mark.parametrize("env_id", ["agentzoo/MinimumMotorCommand-v0", "agentzoo/TwoGoals-v0"])
def test_a_joint_moves_alike_compiled_and_in_python(env_id):
    request = az.Episodes(2, seeds=torch.tensor([1, 2]))
    first, second = (
        collect(bare("reinforce", env_id, backend=backend, log_std_init=2), request)
        for backend in ("auto", "gymnasium")
    )
    assert first.terminated.sum() == 2
    torch.testing.assert_close(first.table, second.table, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backend", ["auto", "gymnasium"])
def test_an_lqr_follows_its_matrices(backend):
    point = Point("lqr_3d")
    point.problem["W"] = point.problem["S0"] = np.array(
        [[1, 0.5, 0], [0.5, 2, -0.3], [0, -0.3, 0.4]]
    )
    rollout = collect(point.agent("reinforce", horizon=2, backend=backend), az.Episodes(1500))
    x, u, (a, b, q, r) = (
        rollout.observations.numpy(),
        rollout.actions.numpy(),
        map(point.problem.get, "ABQR"),
    )
    assert np.allclose(rollout.rewards, -(x @ q * x).sum(1) - (u @ r * u).sum(1), rtol=1e-5)
    shocks = rollout.next_observations.numpy() - x @ a.T - u @ b.T
    # The start and the two shocks have that covariance, and are independent.
    found = np.cov(np.hstack([x[::2], shocks[::2], shocks[1::2]]).T)
    assert error(found, np.kron(np.eye(3), point.problem["W"])) < 0.12


@pytest.mark.parametrize("backend", ["auto", "gymnasium"])
@pytest.mark.parametrize("name", ["random_mdp", "aliased_mdp"])
def test_an_mdp_follows_its_tables(name, backend):
    point = Point(name)
    rollout = collect(bare("reinforce", point.env(horizon=8), backend=backend), az.Episodes(500))
    states, following = rollout.observations.argmax(1), rollout.next_observations.argmax(1)
    actions, problem = rollout.actions[:, 0].long(), point.problem
    assert np.allclose(rollout.rewards, problem["R"][states, actions])
    assert (rollout.terminated.numpy() == problem["terminal"][following]).all()
    counts = np.zeros(problem["P"].shape)
    np.add.at(counts, (states, actions, following), 1)
    expected = counts.sum(2, keepdims=True) * problem["P"]
    assert (abs(counts - expected) <= 4 * expected**0.5).all()
    assert np.allclose(rollout.observations[rollout.time == 0].mean(0), problem["p0"], atol=0.07)


def test_the_two_state_figures():
    task = gym.make("agentzoo/TwoState-v0").unwrapped
    uniform = best = np.zeros(2)
    for _ in range(100):
        uniform = (task.rewards + task.transitions @ uniform).mean(1)
        best = (task.rewards + task.transitions @ best).max(1)
    assert ids.TASKS["agentzoo/TwoState-v0"][2:] == pytest.approx(
        (task.start @ uniform, task.start @ best)
    )


def test_the_lqr_figures():
    task = gym.make("agentzoo/LQR-v0").unwrapped
    a, b, q, r, noise, start = (
        getattr(task, name).item() for name in ("a", "b", "q", "r", "noise", "start")
    )
    exact = []
    for controlled in (False, True):
        curvature = constant = 0
        for _ in range(100):
            gain = -controlled * a * b * curvature / (r + b * b * curvature)
            constant += curvature * noise
            curvature = q + r * gain**2 + curvature * (a + b * gain) ** 2
        exact.append(-(curvature * start + constant))
    assert ids.TASKS["agentzoo/LQR-v0"][2:] == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        (FiniteMDP, {"rewards": [1, 2]}, "rewards"),
        (FiniteMDP, {"rewards": [[1, 2], [3]]}, "rewards"),
        (FiniteMDP, {"transitions": np.ones((2, 2, 2))}, "add up to 1"),
        (FiniteMDP, {"start": [1.5, -0.5]}, "probabilities"),
        (FiniteMDP, {"terminal": [True]}, "terminal"),
        (LQR, {"a": [[1, 2], [3]]}, "a must"),
        (LQR, {"q": "one"}, "q must"),
        (LQR, {"a": np.eye(2), "b": [[1]]}, "b must"),
        (LQR, {"r": np.nan}, "finite"),
        (LQR, {"noise": -1}, "covariance"),
    ],
)
def test_a_wrong_problem_is_refused(kind, keywords, message):
    with pytest.raises(az.UsageError, match=message):
        kind(**keywords)


@pytest.mark.parametrize(
    ("name", "env_id"),
    [("cem", "Pendulum-v1"), ("reinforce", "CartPole-v1"), ("nac", "agentzoo/LQR-v0")],
)
def test_threads_change_no_result(name, env_id, monkeypatch):
    monkeypatch.setattr(compiled, "_WORK_FOR_A_THREAD", 1)
    sizes = {"cem": {"population": 150}, "reinforce": {"n_episodes": 150}, "nac": {"n_envs": 150}}
    states = []
    for threads in (1, 3):
        agent = bare(name, env_id, threads=threads, normalize_observations=True, **sizes[name])
        shake(agent.policy, 0.05)
        states.append(agent.learn(1).learn(1).algorithm.state_dict())
    torch.testing.assert_close(*states, atol=0, rtol=0)
