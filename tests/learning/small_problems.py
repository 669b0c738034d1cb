"""Envs in plain Python that the zoo has never seen, with their exact optima."""

import gymnasium as gym
import numpy as np
from scipy.linalg import solve_discrete_are


class PlainLQR(gym.Env):
    def __init__(self, a, b, action_cost=0.1, bound=5.0, horizon=40):
        self.a, self.b, self.action_cost, self.horizon = (
            np.array(a),
            np.array(b),
            action_cost,
            horizon,
        )
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (len(self.a),), np.float64)
        self.action_space = gym.spaces.Box(-bound, bound, (self.b.shape[1],), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time = self.np_random.uniform(-1.5, 1.5, len(self.a)), 0
        return self.x, {}

    def step(self, action):
        cost = self.x @ self.x + self.action_cost * action @ action
        self.x, self.time = self.a @ self.x + self.b @ action, self.time + 1
        return self.x, -cost, False, self.time >= self.horizon, {}

    def optimal_return(self, episodes):
        """Of the Riccati controller, from the starts that `Agent.evaluate` uses."""
        r = self.action_cost * np.eye(self.b.shape[1])
        p = solve_discrete_are(self.a, self.b, np.eye(len(self.a)), r)
        gain, total = -np.linalg.solve(r + self.b.T @ p @ self.b, self.b.T @ p @ self.a), 0.0
        for seed in range(episodes):
            self.reset(seed=seed)
            total += sum(self.step(gain @ self.x)[1] for _ in range(self.horizon))
        return total / episodes


class PlainMDP(gym.Env):
    horizon = 30

    def __init__(self, seed, states=7, actions=3):
        random = np.random.default_rng(seed)
        self.transitions = random.dirichlet(np.full(states, 0.3), (states, actions))
        self.rewards, self.sums = random.random((states, actions)), self.transitions.cumsum(2)
        self.observation_space = gym.spaces.Discrete(states)
        self.action_space = gym.spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = 0, 0
        return self.state, {}

    def step(self, action):
        reward, sums = self.rewards[self.state, action], self.sums[self.state, action]
        self.state, self.time = int(sums[:-1].searchsorted(self.np_random.random())), self.time + 1
        return self.state, reward, False, self.time >= self.horizon, {}

    def share_of_optimum(self, agent):
        states = np.arange(len(self.rewards))
        chosen, best, ours = agent.predict(states)[0], np.zeros(len(states)), np.zeros(len(states))
        for _ in range(self.horizon):
            best = (self.rewards + self.transitions @ best).max(1)
            ours = (self.rewards + self.transitions @ ours)[states, chosen]
        return ours[0] / best[0]
