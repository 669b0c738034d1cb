"""The compiled actor against torch, scores against autograd, motions against their equations."""

import math

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from maths_kit import bare, collect, shake
from scipy import stats
from torch.testing import assert_close

import agentzoo as az
from agentzoo.core.registry import registry
from agentzoo.envs.ids import TASKS
from agentzoo.models.scores import log_probability
from agentzoo.native.actor import Actor

MOTOR_TASKS = ["agentzoo/MinimumMotorCommand-v0", "agentzoo/TwoGoals-v0"]
OPEN_LOOPS = ["dmp", "rhythmic_dmp", "oscillator"]
POLICIES = [
    *[{"policy": name} for name in registry().policies.usable()],
    {"net_arch": [7, 33], "activation": "relu"},
    {"policy": "polynomial", "policy_options": {"degree": 3}},
]
CHOICES = MultiDiscrete([2, 3])
MOVES = Box(np.float32([-2, -np.inf]), np.float32([1, np.inf]))
HEADS = {
    "softmax": ("reinforce", CHOICES, {}),
    "binned": ("reinforce", Box(-1, 1, (2,)), {"action_bins": 3}),
    "greedy": ("cem", CHOICES, {}),
    "deterministic": ("cem", MOVES, {}),
    "tanh": ("ddpg", MOVES, {"buffer_size": 10}),
    "free": ("reinforce", MOVES, {}),
    "fixed": ("reinforce", MOVES, {"std": "fixed", "std_link": "softplus"}),
    "softplus": ("reinforce", MOVES, {"std_link": "softplus", "min_std": 0.1}),
    "state": ("reinforce", MOVES, {"std": "state"}),
    "squashed": ("reinforce", MOVES, {"squash": True, "min_std": 0.1}),
    "srv": ("srv", MOVES, {}),
}
LANES = 37


class Still(gym.Env):
    def __init__(self, action_space):
        arm = Box(np.float32([-1, -np.inf]), np.float32([3, np.inf]))
        self.observation_space, self.action_space = Dict(arm=arm, gear=Discrete(2)), action_space


def pairs(heads):
    return [
        pytest.param(head, policy, id=f"{head}-{'-'.join(map(str, policy.values()))}")
        for head in heads
        for policy in POLICIES
        if policy.get("policy") not in OPEN_LOOPS
        or head not in ("softmax", "binned", "greedy", "state", "srv")
    ]


def shaken(head, settings):
    """A policy with random weights and a normaliser that has seen data, and observations."""
    algorithm, actions, more = HEADS[head]
    chosen = {"net_arch": [9], "max_episode_steps": 20, "normalize_observations": True}
    policy = bare(algorithm, Still(actions), **chosen | more | settings).policy
    shake(policy, 0.002 if settings.get("policy") == "dmp" else 0.2)
    generator, observations = np.random.default_rng(0), policy.spaces.observations
    raw = {"arm": generator.normal(1, 1.5, (LANES, 2)), "gear": generator.integers(2, size=LANES)}
    inputs = observations.encode(raw)
    if observations.clock:
        inputs[:, -1] = np.arange(LANES)  # The last are past the motion's end.
    powers = [(inputs.astype(float) ** power).sum(0) for power in (0, 1, 2, 0, 2)]
    Actor(policy).take_in(np.stack(powers))
    return policy, torch.from_numpy(inputs)


def act(actor, inputs, deterministic):
    lanes = np.arange(len(inputs))
    exploration = (deterministic, 0.0, 0.0, 0.0)
    return torch.from_numpy(actor.act(inputs.numpy(), lanes, lanes + 5, lanes, exploration))


@pytest.mark.parametrize(("head", "settings"), pairs(HEADS))
def test_the_actor_acts_as_torch_does(head, settings):
    policy, inputs = shaken(head, settings)
    actor = Actor(policy)
    assert actor.compiled == (settings.get("policy") != "sb3")

    def exact(observations):
        actions = policy(observations).detach()
        return policy.clip(actions) if head in ("deterministic", "tanh") else actions

    assert_close(act(actor, inputs, True), exact(inputs), atol=2e-4, rtol=2e-4)
    noise = torch.randn(LANES, policy.size, generator=torch.Generator().manual_seed(0))
    population, each = policy.vector() + 0.1 * noise, []
    for weights, row in zip(population, inputs, strict=True):
        with policy.using(weights):
            each.append(exact(row[None]))
    actor.assign(population)
    assert_close(act(actor, inputs, True), torch.cat(each), atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("settings", [{}, {"policy": "table"}, {"policy": "sb3"}])
@pytest.mark.parametrize("head", ["free", "fixed", "softplus", "state", "squashed", "srv"])
def test_the_actors_samples_have_the_gaussians_distribution(head, settings):
    policy, inputs = shaken(head, settings)
    inputs = inputs.repeat(150, 1)
    actions, normal = act(Actor(policy), inputs, False), policy.distribution(inputs)
    before = actions.atanh().where(policy.head.squashed, actions)
    noise = ((before - normal.mean) / normal.log_std.exp()).detach()
    assert stats.kstest(noise.flatten(), "norm").pvalue > 1e-3
    assert abs(torch.corrcoef(noise.T)[0, 1]) < 0.05


def test_the_actors_choices_have_the_softmaxs_distribution():
    policy, inputs = shaken("softmax", {})
    shake(policy, seed=1)
    actions = act(Actor(policy), inputs[:1].repeat(20_000, 1), False)
    kinds, counts = actions.unique(dim=0, return_counts=True)
    exact = policy.distribution(inputs[:1].repeat(6, 1)).log_prob(kinds).exp()
    assert_close(counts / 20_000, exact, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("head", "settings"), pairs(["softmax", "free", "fixed", "state", "squashed"])
)
def test_step_gradients_are_autograds(head, settings):
    policy, inputs = shaken(head, settings)
    inputs = inputs[:24:4].contiguous()
    actions = act(Actor(policy), inputs, False)

    def log_probs(weights):
        with policy.using(weights):
            return policy.distribution(inputs).log_prob(actions)

    exact = torch.autograd.functional.jacobian(log_probs, policy.vector())
    found = az.step_gradients(policy, inputs, log_probability, actions)
    assert (found - exact).norm() < 1e-4 * exact.norm()


def test_a_table_of_the_users_own_goes_through_torch():
    class Doubled(az.Table):
        def table(self, weight):
            return 2 * super().table(weight)

    policy, inputs = shaken("free", {"policy": "table"})
    policy.network.__class__ = Doubled
    assert_close(act(Actor(policy), inputs, True), policy(inputs))


@pytest.mark.parametrize("env", MOTOR_TASKS)
def test_the_primitives_start_and_optimum(env):
    """The return is quadratic in the weights, so differences give its gradient and Hessian."""
    agent = bare("cem", env, policy="dmp")

    def returns(weights):
        request = az.Episodes(len(weights), parameters=torch.tensor(weights).float(), record=False)
        return collect(agent, request).returns.numpy()

    best, steps = np.zeros(10), 3 * np.eye(10)
    assert returns(best[None]) == pytest.approx(TASKS[env][2], rel=1e-5)

    def slope(at):
        return (returns(at + steps) - returns(at - steps)) / 6

    hessian = np.array([(slope(step) - slope(-step)) / 6 for step in steps])
    for _ in range(3):
        best -= np.linalg.solve(hessian, slope(best))
    agent.policy.set_vector(torch.tensor(best))
    assert agent.evaluate(1).mean == pytest.approx(TASKS[env][3], abs=2e-6)


def motion(policy, actions, steps=100, **options):
    agent = bare(
        "cem", Still(actions), policy=policy, policy_options=options, max_episode_steps=steps
    )
    return agent.policy.network


FREE = Box(-np.inf, np.inf, (2,))


@pytest.mark.parametrize("output", ["position", "velocity", "acceleration"])
def test_a_discrete_primitive_follows_its_equations(output):
    start, goal = np.array([0.5, 1.0]), np.array([-1.0, 1.0])
    network = motion("dmp", FREE, start=list(start), goal=list(goal), kernels=5, output=output)
    shake(network)
    weights = 100 * network.weight.detach().view(5, 2).numpy()
    centres = np.exp(-4 * np.arange(5) / 4)
    sharpness = 1 / np.diff(centres)[[0, 1, 2, 3, 3]] ** 2
    y, z, exact = start, 0, []
    for step in range(100):
        x = math.exp(-4 * step / 100)
        kernels = np.exp(-sharpness * (x - centres) ** 2)
        force = x * np.array([-1.5, 1.0]) * (kernels @ weights) / kernels.sum()
        acceleration = 25 * (6.25 * (goal - y) - z) + force
        z = z + 0.01 * acceleration
        y = y + 0.01 * z
        exact.append({"position": y, "velocity": z, "acceleration": acceleration}[output])
    assert np.allclose(network.table(network.weight).detach(), exact, atol=1e-4)


@pytest.mark.parametrize("form", [2013, 2002])
def test_a_primitive_reaches_its_goal_and_fits_a_demonstration(form):
    network = motion("dmp", FREE, goal=[1.0, -2.0], kernels=20, form=form)
    shake(network)
    assert np.allclose(network.positions()[-1], [1, -2], atol=0.03)
    t = np.linspace(0.01, 1, 100)[:, None]
    smooth = (10 * t**3 - 15 * t**4 + 6 * t**5) * [1, -2]
    network.fit(smooth)
    assert np.abs(network.positions() - smooth).max() < 0.02
    with pytest.raises(az.UsageError, match="shape"):
        network.fit(smooth.T)


def test_a_rhythmic_primitive_fits_a_wave_and_repeats():
    network = motion("rhythmic_dmp", FREE, steps=200, period=50, kernels=12, goal=[0.0, 1.0])
    wave = np.sin(2 * math.pi * np.arange(200)[:, None] / 50) * [0.5, 0.2] + [0, 1]
    network.fit(wave)
    positions = network.positions()
    assert np.abs(positions - wave)[50:].max() < 0.05
    assert np.allclose(positions[100:150], positions[150:], atol=1e-6)


@pytest.mark.parametrize("coupled", [False, True])
def test_oscillators_follow_their_equations(coupled):
    network = motion("oscillator", Box(-1, 1, (3,)), period=20, coupled=coupled)
    shake(network)
    weights = np.pad(network.weight.detach().double(), (0, 0 if coupled else 18))
    (offset, amplitude, phase), (coupling, lag) = (
        weights[1:10].reshape(3, 3),
        weights[10:].reshape(2, 3, 3),
    )
    exact = []
    for _ in range(100):
        exact.append(0.05 * offset + amplitude * np.sin(phase))
        pulls = [
            sum(
                coupling[j, k] * math.sin(phase[k] - phase[j] - lag[j, k])
                for k in range(3)
                if k != j
            )
            for j in range(3)
        ]
        phase = phase + 2 * math.pi / 20 * (math.exp(weights[0]) + np.array(pulls))
    assert np.allclose(network.table(network.weight).detach(), exact, atol=1e-3)
