"""Default settings, on envs in plain Python that no config was tuned on."""

import functools

import pytest
from small_problems import PlainLQR, PlainMDP

import agentzoo

SEVEN = ["reinforce", "a2c", "ddpg", "nac", "enac", "cem", "fd"]
PROBLEMS = {
    "stable": functools.partial(PlainLQR, [[0.95, 0.2], [-0.1, 0.9]], [[0.1], [0.6]], bound=3.0),
    "unstable": functools.partial(PlainLQR, [[1.04, 0.15], [0.0, 1.0]], [[0.1], [0.5]], bound=8.0),
}


def cost_ratio(name, problem, steps):
    agent = agentzoo.make(name, PROBLEMS[problem], seed=100).learn(steps)
    return agent.evaluate(50).mean / PROBLEMS[problem]().optimal_return(50)


@pytest.mark.slow
@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("name", SEVEN)
def test_the_seven_come_near_the_optimal_controller(name, problem):
    assert cost_ratio(name, problem, 30_000 if name == "ddpg" else 600_000) < 1.15


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["gpomdp", "srv", "rwr", "es", "ars", "annealing", "ppo", "trpo", "td3", "sac"]
)
def test_the_others_learn_to_control(name):
    # Doing nothing costs over three times the optimum here.
    assert cost_ratio(name, "stable", 15_000 if name in ("td3", "sac") else 300_000) < 1.5


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["reinforce", "gpomdp", "a2c", "nac", "enac", "cem", "es", "ppo", "trpo", "dqn"]
)
def test_a_finite_mdp_is_solved(name):
    problem = functools.partial(PlainMDP, seed=11)
    agent = agentzoo.make(name, problem, seed=100).learn(50_000 if name == "dqn" else 300_000)
    assert problem().share_of_optimum(agent) >= 0.95


def test_auto_learns_a_table_for_a_finite_mdp(capsys):
    problem = functools.partial(PlainMDP, seed=12)
    agent = agentzoo.make("auto", problem).learn(10_000)
    assert "auto chose dqn" in capsys.readouterr().err
    assert problem().share_of_optimum(agent) >= 0.95


def test_natural_gradients_come_near_the_optimal_controller_quickly():
    assert cost_ratio("nac", "unstable", 100_000) < 1.15
