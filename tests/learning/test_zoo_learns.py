"""The shipped configs, on seeds that tuning did not use, scored on the stock envs."""

from types import SimpleNamespace

import gymnasium as gym
import pytest

import agentzoo
from agentzoo.run.configs import ZOO_FOLDER, read_shipped
from agentzoo.run.references import reference_score
from agentzoo.run.target import Target
from agentzoo.run.yaml_files import read_yaml

SEEDS = range(100, 105)
SEVEN = ["reinforce", "a2c", "ddpg", "nac", "enac", "cem", "fd"]
SECTIONS = [
    (file.stem, env)
    for file in sorted(ZOO_FOLDER.glob("*.yaml"))
    for env in read_yaml(file)
    if env not in ("default", "discrete", "continuous")
]


def successes(name, env, seeds):
    scores = [agentzoo.make(name, env, seed=seed).learn().evaluate(30).mean for seed in seeds]
    return sum(score >= reference_score(env) for score in scores)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
@pytest.mark.parametrize("name", ["cem", "fd", "nac"])
def test_quick_ones_reach_the_reference_score(name, env):
    assert successes(name, env, SEEDS[:1]) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "env"),
    [(name, "Pendulum-v1") for name in SEVEN]
    + [(name, "CartPole-v1") for name in SEVEN if name != "ddpg"],
)
def test_the_seven_reach_the_reference_score(name, env):
    assert successes(name, env, SEEDS) >= 4


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(agentzoo.algorithms()) - {*SEVEN, "srv"}))
def test_the_others_reach_the_reference_score(name):
    env = "CartPole-v1" if "discrete" in agentzoo.algorithms()[name].actions else "Pendulum-v1"
    assert successes(name, env, SEEDS[:3]) >= 2


@pytest.mark.slow
def test_srv_reaches_the_reference_score_of_our_lqr():
    # The score is within 3% of the optimum, so it takes many episodes to tell.
    env = "agentzoo/LQR-v0"
    scores = [
        agentzoo.make("srv", env, seed=seed).learn().evaluate(4000).mean for seed in SEEDS[:3]
    ]
    assert sum(score >= reference_score(env) for score in scores) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("env", ["LunarLander-v3", "Swimmer-v5", "Hopper-v5", "HalfCheetah-v5"])
def test_auto_reaches_the_reference_score_on_envpool(env):
    target = Target(reference_score(env))
    agent = agentzoo.make("auto", env, seed=100).learn(reporters=[target])
    assert agent.collector.backend == "envpool"
    assert target.confirmation.mean >= reference_score(env)


def test_every_section_names_an_env_and_holds_valid_settings():
    assert len(SECTIONS) > 50
    for name, env in SECTIONS:
        assert env in gym.registry
        agentzoo.make(name, env).close()


def test_reading_one_env_of_a_shipped_file_drops_only_the_other_envs():
    for name, env in SECTIONS:
        file = ZOO_FOLDER / f"{name}.yaml"
        wanted = {k: v for k, v in read_yaml(file).items() if k == env or (name, k) not in SECTIONS}
        assert read_shipped(file, SimpleNamespace(id=env)) == wanted


def test_net_arch_means_a_network_even_where_the_zoo_has_features():
    assert agentzoo.make("cem", "Pendulum-v1").settings.policy != "mlp"
    assert agentzoo.make("cem", "Pendulum-v1", net_arch=[16]).policy.size == 81


def test_nac_stands_still_while_nothing_goes_wrong():
    class Calm(gym.Wrapper):
        def step(self, action):
            observation, _, _, truncated, info = self.env.step(action)
            return observation, 1.0, False, truncated, info

    agent = agentzoo.make("nac", lambda: Calm(gym.make("Pendulum-v1")), n_steps=10)
    before = agent.policy.vector()
    assert agent.learn(300).policy.vector().equal(before)
