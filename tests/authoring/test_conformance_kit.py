"""Every built-in passes the kit, and each planted bug is caught by the check that describes it."""

import itertools
import json
import random

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import agentzoo as az
from agentzoo.cli.main import app
from agentzoo.core.registry import registry
from agentzoo.testing import CHECKS, ConformanceError, check, run_checks


@pytest.fixture(autouse=True)
def _forget_registered_classes(monkeypatch):
    monkeypatch.setattr(registry().algorithms, "offers", dict(registry().algorithms.offers))


@pytest.mark.slow
@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("algorithm", az.algorithms())
def test_built_ins_pass(algorithm, name):
    check(algorithm, name)


class SoundSettings(az.StochasticSettings, az.CriticSettings):
    net_arch: az.Layers = ()
    critic: az.NetworkChoice = "linear"
    n_envs: az.Count = 8


class Sound(az.Algorithm[SoundSettings]):
    """A one-step actor-critic, cut into methods so that each bug changes one of them."""

    def setup(self):
        self.policy = self.make_policy()
        self.critic = self.make_critic()
        self.optimizer = az.Optimizer(self.policy, self.critic)

    def ask(self):
        return az.Steps(12)

    def discounts(self, rollout):
        return self.settings.gamma * (1 - rollout.terminated)

    def log_probabilities(self, rollout):
        return self.policy.distribution(rollout.observations).log_prob(rollout.actions)

    def rate(self):
        return 0.05

    def tell(self, rollout):
        values = self.critic(rollout.observations)
        following = self.critic(rollout.next_observations).detach()
        targets = rollout.rewards + self.discounts(rollout) * following
        advantages = az.standardize((targets - values).detach())
        loss = -(advantages * self.log_probabilities(rollout)).mean()
        self.optimizer.minimize(loss + self.critic.loss(values, targets), self.rate())


class WrongSign(Sound):
    def log_probabilities(self, rollout):
        return -super().log_probabilities(rollout)


class NoBootstrapAtTruncation(Sound):
    def discounts(self, rollout):
        return super().discounts(rollout) * (1 - rollout.truncated)


class BootstrapsPastTermination(Sound):
    def discounts(self, rollout):
        return self.settings.gamma


class Myopic(Sound):
    def discounts(self, rollout):
        return 0.0


class IgnoresGamma(Sound):
    def discounts(self, rollout):
        return 1 - rollout.terminated


class ObservationsOffByOne(Sound):
    def log_probabilities(self, rollout):
        return self.policy.distribution(rollout.next_observations).log_prob(rollout.actions)


class ScalesActionsAgain(Sound):
    actions = ("continuous",)

    def tell(self, rollout):
        """Imitates the best actions, but in the env's units."""
        taken = torch.tensor(self.spaces.actions.decode(rollout.actions.numpy())).flatten(1)
        errors = (self.policy(rollout.observations) - taken.float()).square().sum(1)
        self.optimizer.minimize(errors @ rollout.rewards.softmax(0), self.rate())


class StateInAnIterator(Sound):
    def setup(self):
        super().setup()
        self.counter = itertools.count(1)

    def rate(self):
        return 0.05 / next(self.counter)


class StateOnTheClass(Sound):
    counter = itertools.count(1)

    def rate(self):
        return 0.05 + 0.01 / next(self.counter)


def drawing_from(draw):
    return type("GlobalGenerator", (Sound,), {"rate": lambda self: 0.05 * draw()})


class BiasOutsideTheCheckpoint(Sound):
    def setup(self):
        super().setup()
        self.shift = (shift := [0.0]).append
        self.policy.network = Shifted(self.policy.network, shift)

    def tell(self, rollout):
        self.shift(1.0)
        super().tell(rollout)


class Shifted(torch.nn.Module):
    def __init__(self, inner, shift):
        super().__init__()
        self.inner, self.shift = inner, shift

    def forward(self, inputs):
        return self.inner(inputs) + self.shift[-1]


class NeverUpdates(Sound):
    def rate(self):
        return 0.0


class Crashes(Sound):
    def rate(self):
        return 1 / 0


def test_the_algorithm_without_bugs_passes_every_check():
    assert [result.status for result in run_checks(Sound, steps=15_000)] == ["passed"] * len(CHECKS)


@pytest.mark.parametrize(
    ("algorithm", "name", "diagnosis"),
    [
        (WrongSign, "reward", r"scores 0\.0\d.*wrong sign"),
        (NoBootstrapAtTruncation, "truncation", "time limit is not an ending"),
        (BootstrapsPastTermination, "truncation", "and nowhere else"),
        (Myopic, "credit", "own step's reward alone"),
        (IgnoresGamma, "discounting", "gamma ignored"),
        (ObservationsOffByOne, "observations", "other rows"),
        (ScalesActionsAgain, "actions", "scaled again"),
        (StateInAnIterator, "resume", "not in the checkpoint"),
        (StateOnTheClass, "seeding", "on its class"),
        (drawing_from(np.random.random), "seeding", "global generator of NumPy"),
        (drawing_from(random.random), "seeding", "global generator of random"),
        (drawing_from(lambda: float(torch.rand(()))), "seeding", "global generator of torch"),
        (BiasOutsideTheCheckpoint, "saving", "outside its parameters"),
        (NeverUpdates, "seeding", "never did"),
        (Crashes, "reward", "ZeroDivisionError"),
    ],
)
def test_a_planted_bug_is_caught(algorithm, name, diagnosis):
    with pytest.raises(ConformanceError, match=diagnosis):
        check(algorithm, name, steps=15_000)


def test_a_whole_episode_method_is_not_asked_to_bootstrap():
    assert [result.status for result in run_checks("cem")] == ["passed"] * 8 + ["skipped"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (("cem", "resme"), {}, "'resume'"),
        (("cme",), {}, "'cem'"),
        (("cem",), {"gama": 1}, "'gamma'"),
    ],
)
def test_the_callers_mistake_is_not_a_failed_check(arguments, settings, message):
    with pytest.raises(az.UsageError, match=f"Did you mean {message}"):
        check(*arguments, **settings)


def test_the_command_reports_each_check_and_exits_with_the_verdict():
    az.register(StateInAnIterator)
    failed = CliRunner().invoke(app, ["check", "stateinaniterator", "--only", "saving,resume"])
    assert failed.exit_code == 1
    assert failed.stdout.startswith("passed  saving\nfailed  resume\n        A resumed run differs")
    passed = CliRunner().invoke(app, ["check", "cem", "--only", "reward", "--json"])
    assert passed.exit_code == 0
    assert json.loads(passed.stdout)["checks"] == [
        {"check": "reward", "status": "passed", "message": ""}
    ]
