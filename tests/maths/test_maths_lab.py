"""The gradient lab, its command, and the figures and tables that the docs show."""

import importlib
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from maths_kit import ORACLES, Point, error
from PIL import Image

import agentzoo as az
from agentzoo import lab
from agentzoo.cli.main import main

TWO_STATE = "agentzoo/TwoState-v0"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "figures")
    return importlib.import_module


def test_an_unbiased_estimator_shows_only_noise_which_falls_with_the_episodes():
    point = Point("lqr_scalar")
    found = az.measure_gradient(
        "reinforce", episodes=[16, 256], repeats=60, weights=[-0.15, 0, -1.2], baseline="none"
    )
    assert error(point.as_theta(found.exact), point.oracle["gradient"]) < 1e-5
    assert (found.against, found.source) == ("vanilla", "estimate")
    assert (found.bias < 3 * found.noise).all()
    assert 8 < found.variance[0] / found.variance[1] < 32
    assert found.angle[1] < found.angle[0]


def test_the_statistics():
    estimates = np.array([[[4.0, 0], [0, 4]]])
    found = lab.Measurement("", "vanilla", "estimate", np.array([2.0, 0]), np.array([1]), estimates)
    assert np.allclose(
        [found.bias, found.variance, found.noise, found.angle], [[1], [4], [2**0.5], [45]]
    )


def test_a_natural_method_is_held_to_the_natural_gradient():
    point = Point("random_mdp")
    found = az.measure_gradient("nac", point.env(), episodes=[200], repeats=5, weights=point.theta)
    assert found.against == "natural"
    assert error(found.exact, point.oracle["natural_gradient"]) < 1e-5
    assert found.bias < 0.1


def test_a_network_on_an_mdp_has_an_exact_gradient_too():
    found = az.measure_gradient(
        "reinforce", TWO_STATE, episodes=[500], repeats=5, policy="mlp", net_arch=[3]
    )
    assert len(found.exact) == 17
    assert found.bias < 0.1


def test_a_critic_is_trained_first():
    settings = {
        "episodes": [200],
        "repeats": 4,
        "target": "both",
        "lookahead": 1,
        "critic": "table",
    }
    untrained, trained = (
        az.measure_gradient("a2c", TWO_STATE, critic_updates=n, learning_rate=0.1, **settings)
        for n in (0, 150)
    )
    assert trained.bias < 0.12 < 0.2 < untrained.bias


def test_a_search_method_is_measured_in_whole_batches():
    found = az.measure_gradient(
        "fd", episodes=[1, 3, 161], repeats=20, method="central", weights=[-0.15, 0]
    )
    assert found.episodes.tolist() == [4, 160]
    assert found.bias[1] < 3 * found.noise[1] < 0.3


class Stranger(az.Algorithm[az.StochasticSettings]):
    """It has no `estimate`, and each update is smaller than the last."""

    sign = 1

    def setup(self):
        self.policy, self.rate = self.make_policy(), 0.01

    def ask(self):
        return az.Steps(5)

    def tell(self, rollout):
        gamma = self.settings.gamma
        credit = az.step_weights(rollout, gamma, True) * az.returns_to_go(rollout, gamma)
        step = credit @ az.CompatibleCritic(self.policy, rollout).scores()
        self.policy.set_vector(self.policy.vector() + self.sign * self.rate * step)
        self.rate /= 2


def test_without_an_estimate_the_step_of_tell_is_measured():
    class Backwards(Stranger):
        sign = -1

    right, wrong, stated = (
        az.measure_gradient(kind, TWO_STATE, episodes=[300], repeats=10, **settings)
        for kind, settings in ((Stranger, {}), (Backwards, {}), ("reinforce", {"baseline": "none"}))
    )
    assert right.source == "tell"
    assert right.angle == pytest.approx(stated.angle, abs=0.01)
    assert wrong.angle == pytest.approx(180 - stated.angle, abs=0.01)


@pytest.mark.parametrize("name", sorted(az.algorithms()))
def test_each_algorithm_points_uphill_or_is_refused_with_a_reason(name):
    def measure():
        settings = {"n_epochs": 1} if name == "ppo" else {}
        return az.measure_gradient(name, episodes=[32], repeats=4, critic_updates=0, **settings)

    if name == "srv" or issubclass(az.algorithms()[name], az.OffPolicy):
        with pytest.raises(az.UsageError, match=r"replay buffer|depend on the state"):
            measure()
    else:
        state = torch.get_rng_state()
        found = measure()
        assert found.estimates.mean(1) @ found.exact > 0
        assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("reinforce", {"env": "CartPole-v1"}, "known only for"),
        ("reinforce", {"policy": "mlp"}, "policy='linear'"),
        ("reinforce", {"policy": "dmp"}, "open-loop"),
        ("reinforce", {"gamma": 1.0}, "gamma"),
        ("reinforce", {"weights": [1.0]}, "3 finite numbers"),
        ("reinforce", {"weights": [1.0, 0, 0]}, "stabilise"),
        ("reinforce", {"repeats": 1}, "repeats"),
        ("reinforce", {"episodes": []}, "episodes"),
        ("reinforce", {"episodes": [10**12]}, "Lower episodes"),
        ("reinforce", {"against": "best"}, "vanilla or natural"),
        ("reinforce", {"env": gym.make(TWO_STATE, rewards=np.ones((2, 2)))}, "is 0"),
        ("es", {"env": TWO_STATE}, "greedy"),
        ("es", {"against": "natural"}, "no natural gradient"),
    ],
)
def test_what_has_no_exact_answer_is_refused(name, keywords, message):
    with pytest.raises(az.UsageError, match=message):
        az.measure_gradient(name, **keywords)


def run(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(["lab", *arguments])
    return ending.value.code


def test_the_command_measures_a_users_problem_and_plots_it(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("problem.yaml").write_text("a: [[0.5, 0.1], [0, 0.5]]\nnoise: 1e-1\n")
    options = "--problem problem.yaml --episodes 8,32 --repeats 3 --set baseline=none --json"
    assert run("gpomdp,enac", *options.split()) == 0
    rows = json.loads(capfd.readouterr().out)["rows"]
    env = gym.make("agentzoo/LQR-v0", a=[[0.5, 0.1], [0, 0.5]], noise=0.1)
    direct = az.measure_gradient("gpomdp", env, episodes=[8, 32], repeats=3, baseline="none")
    assert [row["variance"] for row in rows[:2]] == direct.variance.tolist()
    assert [row["against"] for row in rows] == ["vanilla"] * 2 + ["natural"] * 2
    assert Image.open("lab.png").size == (1100, 360)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reinforse", "Did you mean 'reinforce'"),
        ("nac --out plot.txt", ".png"),
        ("nac --set gama=0.5", "Did you mean 'gamma'"),
        ("nac --episodes 4,many", "'many'"),
        ("nac --weights a,b", "--weights"),
        ("nac --problem ../problem.yaml", "Did you mean 'noise'"),
        ("nac --problem missing.yaml", "missing.yaml"),
    ],
)
def test_the_command_names_a_mistake_and_writes_nothing(
    arguments, message, tmp_path, monkeypatch, capfd
):
    (tmp_path / "problem.yaml").write_text("noize: 1\n")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert run(*arguments.split()) == 2
    assert message in capfd.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("title", "oracle", "counts"),
    [
        ("Two states, with a plateau", None, [20_000, 27, 10, 12]),
        ("Two states", "two_state", [478, 44, 17, 15]),
        ("Scalar LQR", "lqr_scalar", [174, 88, 35, 26]),
        ("3-d LQR", "lqr_3d", [83, 57, 42, 35]),
    ],
)
def test_the_reference_runs(title, oracle, counts, example):
    script = example("natural_gradient")
    problem = script.PROBLEMS[title]
    runs = [script.climb(problem, natural, kl) for kl in (None, 0.01) for natural in (False, True)]
    assert [len(returns) - 1 for returns in runs] == counts
    if oracle:
        assert problem.optimum == pytest.approx(ORACLES[oracle]["optimum"]["J"])
    else:
        assert (runs[0][-1], problem.optimum) == pytest.approx((100, 198), abs=0.01)


@pytest.mark.parametrize("env", ["agentzoo/MinimumMotorCommand-v0", "agentzoo/TwoGoals-v0"])
def test_finite_differences_close_the_gap_on_a_motor_task(env, example):
    assert example("motor_primitives").gaps("fd", env, seed=7)[-1, 1] < 0.01


@pytest.mark.slow
def test_the_figures_oscillator_swims(example):
    pytest.importorskip("envpool")
    agent, _ = example("swimmer").train(seed=0)
    assert agent.evaluate(10).mean > 250


def test_the_page_of_policies_is_current(example):
    script = example("policy_tables")
    assert script.PAGE.read_text(encoding="utf-8") == script.current_page(), (
        "Run examples/figures/policy_tables.py"
    )


@pytest.mark.parametrize("name", sorted(az.algorithms()))
def test_each_accepted_pairing_takes_an_update(name, example):
    script, accepted = example("policy_tables"), 0
    for policy in script.built_in(script.registry().policies):
        for actions in script.ENVS:
            agent = script.pair(name, policy, actions)
            if not isinstance(agent, str):
                before, accepted = agent.policy.vector(), accepted + 1
                # Equal returns, or a delayed actor, may leave the first updates without effect.
                moved = any(not agent.learn(1).policy.vector().equal(before) for _ in range(30))
                assert moved, (policy, actions)
    assert accepted >= 8
