"""The faults of RL libraries, through the SB3 classes."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_support import same_weights, small
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from agentzoo import NonFiniteError
from agentzoo.sb3 import A2C, CEM


class Probe(gym.Env):
    """Episodes of three steps, cut by a time limit. `reward` sees the action and the step count."""

    def __init__(self, actions=None, observations=None, reward=lambda action, step: 1.0):
        self.action_space = actions or spaces.Box(-1, 1, (1,))
        self.observation_space = observations or spaces.Box(-1, 1, (1,))
        self.observation_space.seed(0)
        self.observation, self.reward, self.steps = self.observation_space.sample(), reward, 0

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time, self.steps = self.time + 1, self.steps + 1
        return self.observation, self.reward(action, self.steps), False, self.time == 3, {}


def test_a_time_limit_is_no_ending():
    env = Probe()
    model = small("a2c", env, gamma=0.9, learning_rate=lambda left: 0.05 * left).learn(1200)
    value = model.policy.predict_values(model.policy.obs_to_tensor(env.observation)[0])
    assert value.item() == pytest.approx(10, abs=0.3)
    assert {(episode["r"], episode["l"]) for episode in model.ep_info_buffer} == {(3, 3)}


@pytest.mark.parametrize(
    ("actions", "best", "observations"),
    [
        (spaces.Discrete(3, start=-1), -1, spaces.Discrete(3, start=5)),
        (spaces.Box(10, 20, (2, 2), np.float64), 17, spaces.Dict(a=spaces.Box(0, 1))),
        (spaces.MultiDiscrete([3, 4]), 2, spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)])),
        (spaces.MultiBinary((2, 2)), 1, spaces.Box(90, 110)),
    ],
)
def test_spaces_are_mapped(actions, best, observations):
    env = Probe(actions, observations, lambda action, _: -float(np.abs(action - best).sum()))
    model = CEM("MultiInputPolicy", env, seed=0).learn(2000)
    action = model.predict(env.observation, deterministic=True)[0]
    assert actions.contains(action)
    np.testing.assert_allclose(action, best, atol=0.7)


@pytest.mark.parametrize("name", ["a2c", "ddpg", "cem"])
def test_a_nan_or_an_error_stops_with_the_weights_intact(name, tmp_path):
    for fault, error in [(lambda: np.nan, NonFiniteError), (lambda: 1 / 0, ZeroDivisionError)]:
        env = Probe(reward=lambda action, step, fault=fault: fault() if step == 13 else 1.0)
        model = small(name, env)
        with pytest.raises(error, match=r"reward at step 13|division"):
            model.learn(100)
        assert model.agent.policy.vector().isfinite().all()
        model.save(tmp_path / "model")
        assert type(model).load(tmp_path / "model", env).learn(12).num_timesteps >= 12


def test_an_env_may_reuse_its_array():
    class Reusing(gym.ObservationWrapper):
        array = np.zeros(3, np.float32)

        def observation(self, observation):
            self.array[:] = observation
            return self.array

    envs = [gym.make("Pendulum-v1", max_episode_steps=3) for _ in range(2)]
    assert same_weights(small("a2c", envs[0]).learn(24), small("a2c", Reusing(envs[1])).learn(24))


def test_a_second_model_and_the_global_generators_change_nothing():
    first = small("a2c")
    second = small("a2c").learn(24)
    torch.rand(1), np.random.rand()
    assert same_weights(first.learn(24), second)


@pytest.mark.slow
def test_a2c_with_sb3s_defaults_learns_cartpole():
    model = A2C("MlpPolicy", "CartPole-v1", n_envs=8, seed=0).learn(200_000)
    assert evaluate_policy(model, Monitor(gym.make("CartPole-v1")))[0] > 200
