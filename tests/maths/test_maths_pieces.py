"""Returns, replay, distributions, optimisers and solvers, against plain loops or torch's own."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from maths_kit import Point, bare, collect
from scipy.stats import rankdata
from torch import distributions as theirs
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import agentzoo as az
from agentzoo.data.random import Random
from agentzoo.maths.linear import conjugate_gradient
from agentzoo.maths.tanh import LIMIT, clipped_tanh
from agentzoo.models.distributions import Categorical, Normal, SquashedNormal
from agentzoo.updates.rewrites import REWRITES

GAMMA = 0.9


def draw(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def rest_of_segment(rollout, t, most=None):
    return range(t, t + int(rollout.ends[t:].argmax()) + 1)[:most]


@pytest.fixture(params=[az.Steps(150), az.Episodes(25)], ids=["steps", "episodes"], scope="module")
def rollout(request):
    """It has terminations, time limits and, for steps, the end of the batch."""
    found = collect(bare("a2c", Point("aliased_mdp").env(horizon=7)), request.param)
    assert found.terminated.any()
    assert found.truncated.any()
    return found


@pytest.mark.parametrize("n", [1, 2, 3, 5, 6, 7, 100, None])
def test_returns_and_advantages(rollout, n):
    weights, lam = draw(7), 0.8
    values, after = rollout.observations @ weights, rollout.next_observations @ weights
    following = az.next_values(rollout, values, after[rollout.cuts])
    assert_close(following, after * (1 - rollout.terminated))
    errors, expected = rollout.rewards + GAMMA * following - values, []
    for t in range(len(rollout)):
        rest, window = rest_of_segment(rollout, t), rest_of_segment(rollout, t, n)
        expected.append(
            [
                sum(GAMMA ** (k - t) * rollout.rewards[k] for k in rest),
                sum((GAMMA * lam) ** (k - t) * errors[k] for k in rest),
                sum(GAMMA ** (k - t) * rollout.rewards[k] for k in window)
                + GAMMA ** len(window) * following[window[-1]],
            ]
        )
    found = [
        az.returns_to_go(rollout, GAMMA),
        az.gae(rollout, values, following, GAMMA, lam),
        az.n_step_returns(rollout, values, following, GAMMA, n),
    ]
    assert_close(torch.stack(found, 1), torch.tensor(expected))


@pytest.mark.parametrize(
    ("n", "capacity", "count"), [(1, 50, 4), (3, 500, 4), (4, 50, 1), (3, 31, 5)]
)
def test_replay_joins_each_envs_steps_across_requests(n, capacity, count):
    agent = bare("ddpg", "agentzoo/LQR-v0", n_envs=3, max_episode_steps=7)
    replay = az.Replay(agent.spaces, capacity, n)
    rollouts = [collect(agent, az.Steps(count, epsilon=1.0)) for _ in range(24 // count)]
    for one in rollouts:
        one.table[:, 1] = one.truncated * (one.rewards < -0.5)  # Some of the endings terminate.
        replay.add(one)
    by_env = torch.cat([one.table.view(3, count, -1) for one in rollouts], 1)
    sample = replay.sample(400, Random(0), GAMMA)
    kept = torch.cat([one.observations for one in rollouts])[-capacity:]
    assert set(sample.observations.flatten().tolist()) <= set(kept.flatten().tolist())
    for row in range(100):
        ((env, t),) = (by_env[:, :, 6] == sample.observations[row]).nonzero()
        steps = az.Transitions(by_env[env, t : t + min(n, 7 - t % 7)], 1, None)
        total = steps.rewards @ GAMMA ** torch.arange(len(steps))
        assert_close(sample.rewards[row], total)
        assert sample.next_observations[row] == steps.next_observations[-1]
        assert_close(sample.discounts(GAMMA)[row], GAMMA ** len(steps) * (1 - steps.terminated[-1]))


def test_categoricals():
    first, second = draw(50, 5), draw(50, 5, seed=1)
    ours, other = Categorical(first, [2, 3]), Categorical(second, [2, 3])
    parts, others = (
        [theirs.Categorical(logits=g) for g in x.split([2, 3], 1)] for x in (first, second)
    )
    actions = ours.sample(draw(50, 2).sigmoid())
    assert_close(
        ours.log_prob(actions), sum(p.log_prob(actions[:, i]) for i, p in enumerate(parts))
    )
    assert_close(ours.entropy(), sum(part.entropy() for part in parts))
    assert_close(ours.kl(other), sum(map(theirs.kl_divergence, parts, others)))
    evenly = ((torch.arange(1000) + 0.5) / 1000)[:, None].expand(-1, 2)
    picks = Categorical(first[:1].expand(1000, -1), [2, 3]).sample(evenly)[:, 1].long()
    assert_close(picks.bincount() / 1000, parts[1].probs[0], atol=1.1e-3, rtol=0)


def test_gaussians():
    mean, log_std, other_mean, other_log_std, noise = 0.5 * draw(5, 50, 3).double()
    ours, plain = Normal(mean, log_std), theirs.Normal(mean, log_std.exp())
    actions, log_probs = ours.reparameterized(noise)
    assert_close(ours.sample(torch.special.ndtr(noise)), actions)
    assert_close((log_probs, ours.log_prob(actions)), (plain.log_prob(actions).sum(1),) * 2)
    assert_close(ours.entropy(), plain.entropy().sum(1))
    kl = theirs.kl_divergence(plain, theirs.Normal(other_mean, other_log_std.exp())).sum(1)
    assert_close(ours.kl(Normal(other_mean, other_log_std)), kl)

    bounded = torch.tensor([True, False, True])
    squashed = SquashedNormal(mean, log_std, bounded)
    through_tanh = theirs.TransformedDistribution(plain, theirs.TanhTransform())
    exact = through_tanh.log_prob(actions.tanh()).where(bounded, plain.log_prob(actions)).sum(1)
    sampled, log_probs = squashed.reparameterized(noise)
    assert_close(sampled, actions.tanh().where(bounded, actions))
    assert_close((log_probs, squashed.log_prob(sampled)), (exact, exact))


@pytest.mark.parametrize("max_norm", [None, 0.1])
@pytest.mark.parametrize("rule", ["adam", "rmsprop", "sgd"])
def test_optimisers(rule, max_norm):
    ours = nn.Linear(3, 2)
    nn.utils.vector_to_parameters(draw(8), ours.parameters())
    other = copy.deepcopy(ours)
    kinds = {"adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop, "sgd": torch.optim.SGD}
    optimizer, reference = az.Optimizer(ours, rule=rule), kinds[rule](other.parameters(), lr=0.02)
    for inputs in draw(30, 8, 3):
        optimizer.minimize(ours(inputs).square().mean(), 0.02, max_norm)
        reference.zero_grad()
        other(inputs).square().mean().backward()
        nn.utils.clip_grad_norm_(other.parameters(), max_norm or np.inf)
        reference.step()
    assert_close(ours.state_dict(), other.state_dict(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("shape", [(20, 5), (5, 20)], ids=["primal", "dual"])
def test_regression(shape):
    rows, targets = draw(*shape).double(), draw(shape[0], seed=1).double()
    assert_close(az.regress(rows, targets, 1e-12), rows.pinverse() @ targets)
    matrix, right = rows.T @ rows + torch.eye(shape[1]), rows.T @ targets
    solution = conjugate_gradient(matrix.mv, right, 20)
    assert_close(solution, matrix.inverse() @ right, atol=1e-5, rtol=0)


def test_the_optimal_baseline_leaves_each_episode_out():
    scores, rewards = draw(6, 3).double(), draw(6, seed=1).double()
    scores[:, 2] = 0
    terms = []
    for i in range(6):
        others = torch.arange(6) != i
        baseline = rewards[others] @ scores[others] ** 2 / scores[others].square().sum(0)
        terms.append(scores[i] * (rewards[i] - baseline.nan_to_num()))
    assert_close(az.optimal_baseline_gradient(scores, rewards), torch.stack(terms).mean(0).float())


def test_gpomdp_learns_from_a_reward_of_one_for_each_step():
    """Action 1 ends the episode. Baselines from the survivors alone would give exactly 0."""
    moves = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    env = gym.make(
        "agentzoo/FiniteMDP-v0",
        transitions=moves,
        rewards=np.ones((2, 2)),
        start=[1, 0],
        terminal=[0, 1],
    )
    agent = bare("gpomdp", env, gamma=1.0, n_episodes=10_000)
    # The return is 1 / (1 - p), and p's slope in its logit is p (1 - p).
    assert_close(
        agent.algorithm.estimate(collect(agent)), torch.tensor([1.0, -1, 0, 0]), atol=0.1, rtol=0
    )


def test_ranks_standardisation_and_tanh():
    values = draw(40).round()
    assert np.allclose(az.centred_ranks(values), (rankdata(values) - 1) / 39 - 0.5, atol=1e-6)
    assert_close(az.standardize(values), (values - values.mean()) / values.std(correction=0))
    assert not az.standardize(torch.full((7,), 0.1)).any()
    x = torch.linspace(-LIMIT, LIMIT, 10_001).double()
    assert_close(clipped_tanh(x), x.tanh(), atol=3e-7, rtol=0)


@pytest.mark.parametrize("rows", [1, 2, 5, 40])
@pytest.mark.parametrize("terms", [1, 8, 9, 64])
@pytest.mark.parametrize("columns", [1, 2, 3, 15, 16])
def test_a_rewritten_product_equals_the_product(rows, terms, columns):
    generator = torch.Generator().manual_seed(0)
    a, b = (torch.randn(shape, generator=generator) for shape in ((terms, rows), (terms, columns)))
    rewritten = make_fx(lambda a, b: a.T @ b, decomposition_table=REWRITES)(a, b)
    torch.testing.assert_close(rewritten(a, b), a.T @ b)
