"""Every registered policy keeps the guarantees, under a gradient method and under a search."""

import io

import gymnasium as gym
import numpy as np
import pytest
from trust_kit import Walk, assert_same, small

import agentzoo as az
from agentzoo.core.registry import registry

# That one wraps a class from Stable-Baselines3, and is tested with the SB3 classes.
POLICIES = sorted(registry().policies.usable().keys() - {"sb3"})


def limited():
    return gym.wrappers.TimeLimit(Walk(), 3)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("name", ["a2c", "cem"])
@pytest.mark.parametrize("env", ["Pendulum-v1", limited], ids=["compiled", "stepped"])
def test_a_policy_reloads_and_resumes_exactly(name, policy, env):
    agent, file = small(name, env, policy=policy, max_episode_steps=3), io.BytesIO()
    agent.learn(50).save(file)
    resumed = az.load(file, env)
    observation = np.ones(agent.spaces.observations.space.shape)
    np.testing.assert_array_equal(agent.predict(observation)[0], resumed.predict(observation)[0])
    assert_same(agent.learn(50), resumed.learn(50))


def test_an_open_loop_policy_loads_without_its_vec_normalize():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env, file = VecNormalize(DummyVecEnv([limited] * 3)), io.BytesIO()
    agent = small("cem", env, policy="dmp", policy_options={"steps": 3}).learn(50)
    agent.save(file)
    scores = [agent.evaluate(3), az.load(file, limited).evaluate(3)]
    np.testing.assert_allclose(scores[0].returns, scores[1].returns, rtol=1e-5)
