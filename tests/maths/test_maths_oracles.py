"""The estimates that the plugins climb, against exact gradients, by relative error."""

import numpy as np
import pytest
import torch
from maths_kit import ORACLES, POINTS, Point, collect, cosine, error

import agentzoo as az
from agentzoo import lab

PROBLEMS = list(ORACLES)
EPISODES = 4000


def estimate(point, algorithm, episodes=EPISODES, **settings):
    rollout = point.rollout(episodes * (8 if point.name == "aliased_mdp" else 1))
    return point.as_theta(point.agent(algorithm, **settings).algorithm.estimate(rollout))


@pytest.mark.parametrize(("name", "index"), POINTS)
def test_the_labs_closed_forms(name, index):
    point = Point(name, index)
    solution = lab.solve(point.env().unwrapped, point.gamma, point.agent("reinforce").policy)
    assert solution.value == pytest.approx(point.oracle["J"], rel=1e-6)
    assert error(point.as_theta(solution.gradient), point.oracle["gradient"]) < 1e-5
    assert error(point.as_theta(solution.natural_gradient), point.oracle["natural_gradient"]) < 1e-5
    fisher = [point.as_theta(row) for row in np.transpose([*map(point.as_theta, solution.fisher)])]
    assert error(fisher, point.oracle["fisher"]) < 1e-5


@pytest.mark.parametrize(("name", "index"), POINTS)
def test_the_mean_return_is_the_objective(name, index):
    point = Point(name, index)
    returns = point.rollout(EPISODES).discounted_returns
    assert abs(returns.mean() - point.oracle["J"]) < 4 * returns.std() / EPISODES**0.5 + 0.02


VANILLA = [
    ("reinforce", {"form": "to_go", "baseline": "linear"}),
    ("reinforce", {"form": "to_go", "baseline": "mean"}),
    ("reinforce", {"form": "to_go", "baseline": "none"}),
    ("reinforce", {"form": "episode", "baseline": "linear"}),
    ("reinforce", {"form": "episode", "baseline": "mean"}),
    ("reinforce", {"form": "episode", "baseline": "optimal"}),
    ("reinforce", {"form": "episode", "baseline": "none"}),
    ("gpomdp", {"baseline": "optimal"}),
    ("gpomdp", {"baseline": "none"}),
    *[("a2c", {"target": t}) for t in ("gae", "monte_carlo", "baseline", "q", "all_actions")],
    *[("a2c", {"target": t, "lookahead": 3}) for t in ("both", "bootstrap")],
]


def check_vanilla(point, algorithm, settings, batches, tolerance):
    if algorithm == "a2c":
        settings = settings | point.exact_critic()
    sampler, agent = point.agent("reinforce", table=True), point.agent(algorithm, **settings)
    rollouts = (collect(sampler, az.Episodes(EPISODES)) for _ in range(batches))
    mean = np.mean([point.as_theta(agent.algorithm.estimate(r)) for r in rollouts], 0)
    assert error(mean, point.oracle["gradient"]) < tolerance


def cases(names):
    return [
        pytest.param(
            name, algorithm, settings, id="-".join([name, algorithm, *map(str, settings.values())])
        )
        for name in names
        for algorithm, settings in VANILLA
        if not (name.startswith("lqr") and settings.get("target") == "all_actions")
    ]


def is_noisy(settings):
    no_baseline = settings.get("target") in ("monte_carlo", "q", "bootstrap")
    return no_baseline or settings.get("baseline") == "none" or settings.get("form") == "episode"


@pytest.mark.parametrize(("name", "algorithm", "settings"), cases(["lqr_scalar", "aliased_mdp"]))
def test_vanilla_estimates(name, algorithm, settings):
    batches = (4 if is_noisy(settings) else 2) * (1 if name == "lqr_scalar" else 4)
    check_vanilla(Point(name), algorithm, settings, batches, 0.15 if is_noisy(settings) else 0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "algorithm", "settings"), cases(["two_state", "lqr_3d", "random_mdp"])
)
def test_vanilla_estimates_on_the_other_problems(name, algorithm, settings):
    noisy = is_noisy(settings)
    # At the LQR's second point the gradient is too small to stand out from the noise.
    point = Point(name, int(name != "lqr_3d"))
    check_vanilla(point, algorithm, settings, 12 if noisy else 4, 0.2 if noisy else 0.1)


def test_gpomdp_without_a_baseline_is_reinforce_to_go():
    point = Point("random_mdp")
    ours, theirs = (estimate(point, name, 50, baseline="none") for name in ("gpomdp", "reinforce"))
    assert error(ours, theirs) < 1e-4


def test_without_the_outer_discount_it_is_not_the_gradient():
    point = Point("aliased_mdp")
    undiscounted = estimate(point, "reinforce", discounted_gradient=False)
    assert cosine(undiscounted, point.oracle["gradient"]) < 0.98
    assert cosine(estimate(point, "reinforce"), point.oracle["gradient"]) > 0.999


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "lstd", "gae_lambda": 0.0},
        {"solver": "lstd", "gae_lambda": 0.9},
        {"solver": "matrix_free", "gae_lambda": 0.5, "cg_damping": 1e-4, "cg_max_steps": 20},
    ],
    ids=["lstd-0", "lstd-0.9", "matrix_free"],
)
def test_nac_finds_the_natural_gradient(name, settings):
    point = Point(name)
    found = estimate(point, "nac", 2000, **settings)
    assert error(found, point.oracle["natural_gradient"]) < 0.1


def test_nac_with_a_constant_for_its_value_needs_full_traces():
    point, poor = Point("lqr_scalar"), {"critic_options": {"degree": 0}}
    exact = point.oracle["natural_gradient"]
    assert error(estimate(point, "nac", 8000, gae_lambda=1.0, **poor), exact) < 0.08
    assert cosine(estimate(point, "nac", 8000, gae_lambda=0.0, **poor), exact) < 0.7


def test_nac_without_the_outer_discount_is_misled_by_aliasing():
    point = Point("aliased_mdp")
    found = estimate(point, "nac", 2000, discounted_gradient=False)
    assert cosine(found, point.oracle["natural_gradient"]) < 0.6


@pytest.mark.parametrize("episodes", [1, 6], ids=["dual", "primal"])
def test_lstd_q_solves_the_equations_of_the_paper(episodes):
    point, lam, ridge = Point("lqr_3d"), 0.7, 1e-3
    algorithm = point.agent("nac", gae_lambda=lam, ridge=ridge).algorithm
    rollout = point.rollout(episodes, horizon=12)
    compatible = algorithm.compatible(rollout)
    now, after = map(algorithm.critic.features, (rollout.observations, rollout.next_observations))
    xs = np.hstack([now, compatible.scores()]).astype(float)
    ys = np.hstack([after, np.zeros((len(xs), algorithm.policy.size))])
    units = np.sqrt((xs**2).mean(0))
    matrix, right, trace = 0, 0, 0
    for x, y, reward, t in zip(
        xs / units, ys / units, rollout.rewards.tolist(), rollout.time.tolist(), strict=True
    ):
        trace = point.gamma * lam * trace * (t > 0) + point.gamma**t * x
        matrix, right = matrix + np.outer(trace, x - point.gamma * y), right + trace * reward
    found = compatible.fit_lstd(now, after, point.gamma, lam, 1e-12)
    exact = np.linalg.solve(matrix + 1e-9 * np.eye(len(matrix)), right) / units
    assert (len(xs) < len(matrix)) == (episodes == 1)
    assert error(found, exact[now.shape[1] :]) < 1e-3


@pytest.mark.parametrize("name", PROBLEMS)
def test_enac_finds_its_limit(name):
    point = Point(name)
    assert error(estimate(point, "enac", 8000, ridge=1e-6), point.oracle["enac_limit"]) < 0.12


@pytest.mark.parametrize("name", ["aliased_mdp", "lqr_scalar"])
def test_enac_with_instruments_finds_the_natural_gradient(name):
    point = Point(name)
    found = estimate(point, "enac", 12000, ridge=1e-6, instruments=True)
    assert error(found, point.oracle["natural_gradient"]) < 0.12


def test_enacs_dual_form_is_the_ridge_regression():
    point = Point("lqr_3d")
    algorithm, rollout = point.agent("enac", degree=0).algorithm, point.rollout(6)
    scores = az.CompatibleCritic(algorithm.policy, rollout).scores().double().numpy()
    rows = point.gamma ** np.arange(rollout.horizon) @ scores.reshape(6, rollout.horizon, -1)
    rows, returns = rows - rows.mean(0), (rollout.returns - rollout.returns.mean()).numpy()
    penalty = 0.1 * (rows**2).sum() / len(rows) * np.eye(rows.shape[1])
    exact = np.linalg.solve(rows.T @ rows + penalty, rows.T @ returns)
    assert error(algorithm.estimate(rollout), exact) < 1e-4


@pytest.mark.parametrize("name", ["lqr_scalar", "lqr_3d"])
@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("fd", {"method": "central", "n_episodes": 2000}),
        ("fd", {"method": "forward", "n_episodes": 2000}),
        ("fd", {"method": "regression", "n_episodes": 2000, "ridge": 1e-6}),
        ("es", {"population": 60_000, "use_ranks": False}),
    ],
    ids=["central", "forward", "regression", "es"],
)
def test_black_box_estimates(name, algorithm, settings):
    point = Point(name)
    agent = point.agent(algorithm, horizon=40, sigma=0.003, **settings)
    exact = lab.solve(point.env().unwrapped, point.gamma, agent.policy).gradient
    assert error(agent.algorithm.estimate(collect(agent)), exact) < 0.1


@pytest.mark.parametrize("name", ["lqr_scalar", "lqr_3d"])
def test_ddpgs_actor_gradient_with_an_exact_q_is_the_gain_block(name):
    point = Point(name)
    algorithm = point.agent("ddpg", **point.exact_critic()).algorithm
    # Its loss is a mean, so it is given states whose second moment is that of the occupancy.
    root = torch.tensor(np.linalg.cholesky(point.oracle["state_moment"]).T * point.n**0.5).float()
    gradient = -algorithm.policy_optimizer.gradient(algorithm.actor_loss(torch.cat([root, -root])))
    assert error(point.as_theta(gradient), point.oracle["gradient"][: -point.m]) < 1e-5


def test_nac_on_a_gibbs_table_is_the_mean_td_error():
    point = Point("random_mdp")
    algorithm = point.agent("nac", gae_lambda=0.0, discounted_gradient=False).algorithm
    rollout = point.rollout(300)
    states, following = rollout.observations.argmax(1), rollout.next_observations.argmax(1)
    pairs = (3 * states + rollout.actions[:, 0].long()).numpy()
    visits = np.bincount(pairs)
    rewards = np.bincount(pairs, rollout.rewards) / visits
    moves = np.stack([np.bincount(pairs, following == s) / visits for s in range(4)], 1)
    policy = algorithm.policy.outputs(torch.eye(4)).softmax(1).detach().numpy()
    # The V for which the policy's mean of these TD errors is 0 in each state.
    values = np.linalg.solve(
        np.eye(4) - point.gamma * np.einsum("sa,sat->st", policy, moves.reshape(4, 3, 4)),
        (policy * rewards.reshape(4, 3)).sum(1),
    )
    errors = rewards + point.gamma * moves @ values - values.repeat(3)
    assert error(point.as_theta(algorithm.estimate(rollout)), point.as_theta(errors)) < 1e-3


def test_nac_on_a_linear_gaussian_is_a_step_of_policy_iteration():
    point = Point("lqr_scalar")
    (a, b, r), p = (point.problem[name].item() for name in "ABR"), point.oracle["P"].item()
    gain, variance, gamma = point.theta[0], np.exp(2 * point.theta[1]), point.gamma
    found = estimate(point, "nac", 2000, gae_lambda=0.0)[0]
    exact = -2 * variance * (r * gain + gamma * b * p * (a + b * gain))
    assert found == pytest.approx(exact, rel=0.02)
    curvature = r + gamma * b * p * b
    greedy = -gamma * b * p * a / curvature
    assert gain + found / (2 * variance * curvature) == pytest.approx(greedy, rel=0.02)


@pytest.mark.parametrize("algorithm", ["nac", "enac", "trpo"])
def test_a_natural_step_has_the_kl_that_was_asked_for(algorithm):
    point = Point("lqr_3d")
    settings = {} if algorithm == "enac" else {"discounted_gradient": False}
    learner, rollout = point.agent(algorithm, **settings), point.rollout(100)
    before = torch.distributions.Normal(*moments(learner.policy, rollout))
    learner.algorithm.tell(rollout)
    after = torch.distributions.Normal(*moments(learner.policy, rollout))
    kl = torch.distributions.kl_divergence(before, after).sum(1).mean()
    assert 0.006 < kl <= (0.01 if algorithm == "trpo" else 0.015)


def moments(policy, rollout):
    return policy(rollout.observations).detach(), policy.head.level.detach().exp()
