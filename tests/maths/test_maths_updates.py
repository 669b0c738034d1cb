"""Each update rule on a small case, against the formula written out."""

import copy
import math

import gymnasium as gym
import numpy as np
import pytest
import torch
from maths_kit import Point, bare, collect, shake
from torch import distributions
from torch.testing import assert_close

import agentzoo as az

LQR, TWO_STATE = "agentzoo/LQR-v0", "agentzoo/TwoState-v0"
PLAIN = {"optimizer": "sgd", "learning_rate": 0.1, "rescale_values": False, "net_arch": [5]}


def flat(*modules):
    return torch.cat([p.detach().flatten() for module in modules for p in module.parameters()])


def descend(loss, *modules, rate=0.1):
    weights = [p for module in modules for p in module.parameters()]
    for weight, slope in zip(weights, torch.autograd.grad(loss, weights), strict=True):
        weight.detach().sub_(rate * slope)


def told(algorithm, candidates, returns):
    algorithm.update(torch.tensor(candidates).float(), torch.tensor(returns).double())
    return algorithm.policy.vector().tolist()


def test_cem_refits_to_the_elites():
    cem = bare(
        "cem", LQR, population=4, elite_fraction=0.5, sigma=2, extra_noise=0.5, noise_decay=0.5
    ).algorithm
    cem.num_updates = 1
    assert told(cem, [[[0, 0], [1, 2], [9, 9], [3, 8]]], [[0, 5, -1, 4]]) == [2, 5]
    assert_close(cem.spread, torch.tensor([1 + 0.5**2, 9 + 0.5**2]).sqrt())
    drawn = torch.cat([cem.propose()[0] for _ in range(1000)])
    assert_close(
        (drawn.mean(0), drawn.std(0)), (cem.policy.vector(), cem.spread), atol=0.15, rtol=0
    )


def test_rwr_over_weights_takes_weighted_moments():
    rwr = bare("rwr", LQR, sharpness=math.log(3), min_sigma=0.05).algorithm
    assert told(rwr, [[[0, 1], [4, 1]]], [[-700, -200]]) == pytest.approx([3, 1])
    assert_close(rwr.spread, torch.tensor([3**0.5, 0.05]))


def test_rwr_over_actions_is_weighted_least_squares():
    point = Point("lqr_3d")
    agent = point.agent("rwr", space="actions", ridge=1e-9, horizon=5)
    rollout = collect(agent)
    returns = az.returns_to_go(rollout, point.gamma).double().numpy()
    weights = np.exp(10 * (returns - returns.max()) / np.ptp(returns))
    inputs, actions = (
        np.pad(rollout.observations, ((0, 0), (0, 1)), constant_values=1),
        rollout.actions.numpy(),
    )
    fit = np.linalg.solve(inputs.T * weights @ inputs, inputs.T * weights @ actions)
    variances = weights @ (actions - inputs @ fit) ** 2 / weights.sum()
    agent.algorithm.tell(rollout)
    exact = np.concatenate([fit[:-1].T.ravel(), fit[-1], np.log(variances) / 2])
    assert np.allclose(agent.policy.vector(), exact, atol=1e-4)


def test_ars_steps_along_the_best_directions():
    ars = bare("ars", LQR, sigma=0.5, learning_rate=0.1, elite_fraction=0.6).algorithm
    ars.policy.set_vector(torch.zeros(2))
    pairs = [[[0.5, 0], [-0.5, 0]], [[9, 9], [-9, -9]], [[0, 1], [0, -1]]]
    exact = 0.1 / (2 * np.std([5, 1, 0, 3])) * np.array([(5 - 1) * 1, (0 - 3) * 2])
    assert told(ars, pairs, [[5, 1], [2, -50], [0, 3]]) == pytest.approx(exact)


def test_annealing_accepts_by_metropolis_and_keeps_the_best():
    annealing = bare("annealing", LQR, population=1, temperature=4.0, cooling=0.5).algorithm
    annealing.policy.set_vector(torch.zeros(2))
    annealing.num_updates, points, moved = 2, [[[0, 0], [1, 1], [2, 2]]], []
    for _ in range(1000):
        assert told(annealing, points, [[10, 5, 3]]) == [0, 0]
        moved.append(annealing.current[0] == 2)
    # The temperature is now 1, in units of the move's effect.
    assert np.mean(moved) == pytest.approx(math.exp(-1), abs=0.05)
    assert told(annealing, points, [[10, 5, 11]]) == [2, 2]


@pytest.mark.parametrize("gamma", [0.0, 0.9])
def test_srv_follows_gullapallis_rule(gamma):
    rates = {"learning_rate": 0.01, "critic_rate": 3.0, "std_slope": 0.2, "max_value": 1.0}
    agent = bare(
        "srv", LQR, policy="linear", optimizer="sgd", gamma=gamma, n_envs=1, n_steps=1, **rates
    )
    agent.policy.set_vector(torch.tensor([0.3, 0.02, 0.1, -0.2]))
    rollout = collect(agent)

    def units(observations):
        outputs = agent.policy.outputs(observations)
        return outputs[0, 0].item(), agent.algorithm.values(outputs).item()

    (mean, value), (_, following) = units(rollout.observations), units(rollout.next_observations)
    sigma = 0.2 * (1.0 - value)
    assert agent.policy.distribution(rollout.observations).log_std.exp().item() == pytest.approx(
        sigma
    )
    surprise = rollout.rewards.item() + gamma * following - value
    step = 0.01 * surprise * (rollout.observations.item() ** 2 + 1)
    agent.algorithm.tell(rollout)
    exact = mean + step * (rollout.actions.item() - mean) / sigma, value + 3 * step
    assert units(rollout.observations) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize("target", ["max", "sarsa"])
def test_a_table_takes_the_textbook_step(target):
    point = Point("aliased_mdp")
    agent = bare(
        "dqn", point.env(horizon=5), policy="table", target=target, gamma=0.8, table_rate=0.3
    )
    shake(agent.policy)
    agent.algorithm.visits += 1000
    for _ in range(30):
        q, rollout = agent.policy.vector().view(7, 2), collect(agent, az.Steps(2, epsilon=0.4))
        states, after = rollout.observations.argmax(1), rollout.next_observations.argmax(1)
        actions = rollout.actions[:, 0].long()
        following = q[after].amax(1)
        if target == "sarsa":
            following = 0.6 * following + 0.4 * q[after].mean(1)
            following[0] = following[0] if rollout.ends[0] else q[after[0], actions[1]]
        errors = rollout.rewards + 0.8 * (1 - rollout.terminated) * following - q[states, actions]
        agent.algorithm.tell(rollout)
        if (states[0], actions[0]) != (states[1], actions[1]):
            q[states, actions] += 0.3 * errors
            assert_close(agent.policy.vector(), q.flatten())


@pytest.mark.parametrize(("target", "epsilon"), [("max", 0.0), ("sarsa", 0.5)])
def test_q_learning_finds_the_best_values_and_sarsa_its_own(target, epsilon):
    exploring = {"exploration_initial_eps": 0.5, "exploration_final_eps": 0.5, "learning_starts": 0}
    agent = bare(
        "dqn",
        TWO_STATE,
        policy="table",
        target=target,
        gamma=0.8,
        train_freq=50,
        table_rate=0.003,
        **exploring,
    )
    exact = np.zeros((2, 2))
    for _ in range(100):
        values = (1 - epsilon) * exact.max(1) + epsilon * exact.mean(1)
        exact = np.array([[1, 0], [2, 0]]) + 0.8 * values[[[0, 1], [1, 0]]]
    assert np.allclose(agent.learn(25_000).policy.vector(), exact.ravel(), rtol=0.04)


@pytest.mark.parametrize(
    ("settings", "exact"),
    [
        ({"exploration": "greedy"}, [0.5, 0.5, 0]),
        ({"exploration": "epsilon", "exploration_initial_eps": 0.3}, [0.45, 0.45, 0.1]),
        ({"exploration": "boltzmann", "temperature": 1 / math.log(2)}, [0.4, 0.4, 0.2]),
        ({"exploration": "ucb", "ucb_coef": 0.5}, [0, 1, 0]),
        ({"exploration": "ucb", "ucb_coef": 1.0}, [0, 0, 1]),
    ],
)
def test_implicit_policies(settings, exact):
    bandit = gym.make(
        "agentzoo/FiniteMDP-v0", transitions=np.ones((1, 3, 1)), rewards=np.ones((1, 3))
    )
    agent = bare("dqn", bandit, policy="table", **settings)
    agent.policy.set_vector(torch.tensor([1.0, 1, 0]))
    # UCB's bonuses are sqrt(ln(71) / visits): 0.29, 0.46 and 2.06.
    agent.algorithm.visits += torch.tensor([50, 20, 1])
    actions = collect(agent, agent.algorithm.explore(10_000)).actions[:, 0].long()
    assert np.allclose(actions.bincount(minlength=3) / 10_000, exact, atol=0.015)


def batch_for(agent):
    """Sixty steps of up to 2 rewards, of which some terminate. No module equals its target."""
    shake(agent.algorithm, 0.3)
    table = collect(agent, az.Steps(60, epsilon=1.0)).table
    table[::5, 1] = 1
    batch = az.Transitions(table, agent.spaces.observations.size, 1.0 + torch.arange(60) % 2)
    return batch, (1 - table[:, 1]) * agent.settings.gamma**batch.spans


@pytest.mark.parametrize("target", ["max", "double"])
def test_dqns_loss(target):
    agent = bare("dqn", "CartPole-v1", target=target, net_arch=[5])
    (batch, discounts), dqn, rows = batch_for(agent), agent.algorithm, torch.arange(60)
    slow, fast = (p.outputs(batch.next_observations) for p in (dqn.policy_target.copy, dqn.policy))
    targets = (
        batch.rewards + discounts * slow[rows, (fast if target == "double" else slow).argmax(1)]
    )
    errors = dqn.policy.outputs(batch.observations)[rows, batch.actions[:, 0].long()] - targets
    assert_close(dqn.update(batch)["loss"], errors.square().mean() / 2)


def test_ppos_step():
    agent = bare(
        "ppo", "Pendulum-v1", max_grad_norm=None, ent_coef=0.3, log_std_init=0, n_envs=1, **PLAIN
    )
    (batch, _), ppo = batch_for(agent), agent.algorithm
    ours, (noise, advantages, targets) = copy.deepcopy(ppo), ppo.random.normal(3, 60)
    normal = distributions.Normal(ours.policy(batch.observations), ours.policy.head.level.exp())
    log_probs = normal.log_prob(batch.actions)[:, 0]
    old = log_probs.detach() + 0.3 * noise
    ppo.update(torch.column_stack([old, advantages, targets, batch.actions, batch.observations]))
    ratios, scaled = (
        (log_probs - old).exp(),
        (advantages - advantages.mean()) / advantages.std(False),
    )
    gain = scaled * torch.where(scaled > 0, ratios.clamp(max=1.2), ratios.clamp(min=0.8))
    misfit = (ours.critic(batch.observations) - targets).square().mean()
    descend(0.5 * misfit - gain.mean() - 0.3 * normal.entropy().mean(), ours.policy, ours.critic)
    assert_close(flat(ppo), flat(ours))


def trail(algorithm, names, tau=0.02):
    for name in names:
        slow, fast = (getattr(algorithm, n).parameters() for n in (f"{name}_target", name))
        for weight, goal in zip(slow, fast, strict=True):
            weight.copy_((1 - tau) * weight + tau * goal.detach())


@pytest.mark.parametrize("name", ["ddpg", "td3"])
def test_deterministic_actor_critics_steps(name):
    agent = bare(
        name, "Pendulum-v1", **PLAIN, **{"target_policy_noise": 0.6} if name == "td3" else {}
    )
    (batch, discounts), algorithm = batch_for(agent), agent.algorithm
    ours, now, after = copy.deepcopy(algorithm), batch.observations, batch.next_observations
    critics = ["critic", "twin"] if name == "td3" else ["critic"]
    for step in range(2):
        actions = ours.policy_target.copy.outputs(after).tanh()
        if name == "td3":
            actions = (actions + (0.6 * ours.random.normal(60, 1)).clamp(-0.5, 0.5)).clamp(-1, 1)
        following = torch.stack([getattr(ours, f"{q}_target")(after, actions) for q in critics])
        targets = batch.rewards + discounts * following.amin(0)
        for q in (getattr(ours, q) for q in critics):
            descend((q(now, batch.actions) - targets).square().mean(), q)
        if name == "ddpg" or step == 1:
            descend(-ours.critic(now, ours.policy(now)).mean(), ours.policy)
            trail(ours, ["policy", *critics])
        algorithm.learn_from(batch)
        algorithm.gradient_steps_taken += 1
        assert_close(flat(algorithm), flat(ours))


def test_sacs_step():
    agent = bare("sac", "Pendulum-v1", **PLAIN | {"learning_rate": 0.01})
    (batch, discounts), sac = batch_for(agent), agent.algorithm
    ours, now, after = copy.deepcopy(sac), batch.observations / 4, batch.next_observations / 4
    batch.observations[:], batch.next_observations[:] = now, after
    noise, alpha = sac.random.normal(2, 60, 1) / 2, ours.temperature.log.detach().exp()

    def sample(observations, noise):
        mean, log_std = ours.policy.outputs(observations).double().unbind(1)
        before = mean + log_std.exp() * noise[:, 0]
        density = distributions.Normal(mean, log_std.exp()).log_prob(before)
        return before.tanh().float()[:, None], (density + 2 * before.cosh().log()).float()

    actions, log_probs = sample(after, noise[0])
    following = torch.minimum(ours.critic_target(after, actions), ours.twin_target(after, actions))
    targets = (batch.rewards + discounts * (following - alpha * log_probs)).detach()
    for q in (ours.critic, ours.twin):
        descend((q(now, batch.actions) - targets).square().mean() / 2, q, rate=0.01)
    actions, log_probs = sample(now, noise[1])
    values = torch.minimum(ours.critic(now, actions), ours.twin(now, actions))
    descend((alpha * log_probs - values).mean(), ours.policy, rate=0.01)
    descend(-ours.temperature.log * (log_probs.detach() - 1).mean(), ours.temperature, rate=0.01)
    trail(ours, ["critic", "twin"])
    sac.update(batch, noise)
    assert_close(flat(sac), flat(ours))


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


REPLAYING = {"learning_starts": 64, "batch_size": 32}


@pytest.mark.parametrize(
    ("name", "env", "steps", "settings"),
    [
        ("a2c", "CartPole-v1", 1000, {}),
        slow("a2c", "Pendulum-v1", 1000, {"target": "q", "learning_rate": [1e-3, 1e-4]}),
        slow("ppo", "Pendulum-v1", 500, {"n_steps": 16, "n_epochs": 2}),
        slow("trpo", "CartPole-v1", 4000, {"n_critic_updates": 1}),
        slow("srv", "Pendulum-v1", 500, {}),
        slow("dqn", "CartPole-v1", 100, REPLAYING),
        slow("ddpg", "Pendulum-v1", 75, REPLAYING),
        slow("td3", "Pendulum-v1", 75, REPLAYING),
        slow("sac", "Pendulum-v1", 75, REPLAYING),
    ],
)
def test_a_compiled_update_is_the_eager_one(name, env, steps, settings):
    eager, compiled = (
        bare(name, env, compile=mode, net_arch=[8], **settings) for mode in (False, True)
    )
    first = flat(eager.algorithm)
    changes = [flat(agent.learn(steps).algorithm) - first for agent in (eager, compiled)]
    assert all(update.variants for update in compiled.algorithm.updates.values())
    assert compiled.algorithm.updates
    assert (changes[0] - changes[1]).norm() < 1e-3 * changes[0].norm()


@pytest.mark.slow
def test_an_update_with_large_products_is_the_eager_one():
    settings = PLAIN | {"net_arch": [128, 128], "learning_rate": 0.01}
    agents = [bare("a2c", "CartPole-v1", compile=mode, **settings) for mode in (False, True)]
    first = flat(agents[0].algorithm)
    eager, compiled = (flat(agent.learn(1000).algorithm) - first for agent in agents)
    assert (eager - compiled).norm() < 1e-3 * eager.norm()
