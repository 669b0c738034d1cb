"""agentzoo's own tasks, as Gymnasium envs. Importing agentzoo registers them."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from agentzoo.data.spaces import Array
from agentzoo.errors import UsageError
from agentzoo.native import own_tasks
from agentzoo.native.own_tasks import Dynamics

# Gymnasium's tools want finite bounds. agentzoo takes ones as large as this for none.
_NO_BOUND = 1e6


class OwnTask(gym.Env[Any, Any]):
    def __init__(
        self, dynamics: Dynamics, constants: list[ArrayLike], state_size: int, noise_size: int
    ) -> None:
        self.dynamics, self.noise_size = dynamics, noise_size
        self.constants = np.concatenate([np.ravel(part) for part in constants], dtype=float)
        self.state = np.zeros(state_size)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.dynamics.start(
            self.constants, self.state, self.np_random.standard_normal(self.noise_size)
        )
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        noise = self.np_random.standard_normal(self.noise_size)
        reward, terminated = self.dynamics.step(
            self.constants, self.state, np.ravel(action).astype(float), noise
        )
        return self._observe(), float(reward), bool(terminated), False, {}

    def _observe(self) -> Any:
        if isinstance(self.observation_space, Discrete):
            return np.int64(self.state[0])
        observation = np.zeros(self.observation_space.shape or (), np.float32)
        self.dynamics.observe(self.constants, self.state, observation)
        return observation


class FiniteMDP(OwnTask):
    """`transitions[s, a]` gives the next state's probabilities, and `rewards[s, a]` the reward.

    Entering a `terminal` state ends the episode. By default it is the two-state problem: staying
    pays 1 in state 0 and 2 in state 1, and switching pays nothing.
    """

    def __init__(
        self,
        transitions: ArrayLike = (((1, 0), (0, 1)), ((0, 1), (1, 0))),
        rewards: ArrayLike = ((1, 0), (2, 0)),
        start: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
    ) -> None:
        if _numbers("rewards", rewards).ndim != 2:
            raise UsageError("rewards needs a row for each state, with a number for each action.")
        n, m = np.shape(rewards)
        self.rewards = _array("rewards", rewards, n, m)
        self.transitions = _probabilities("transitions", transitions, n, m, n)
        self.start = _probabilities("start", np.full(n, 1 / n) if start is None else start, n)
        self.terminal = _array("terminal", np.zeros(n) if terminal is None else terminal, n)
        rows = np.concatenate([self.rewards[:, :, None], self.transitions.cumsum(2)], 2)
        super().__init__(
            own_tasks.FINITE_MDP, [n, m, self.start.cumsum(), self.terminal, rows], 1, 1
        )
        self.observation_space, self.action_space = Discrete(n), Discrete(m)


class LQR(OwnTask):
    """`x' = a x + b u + noise`, with reward `-(x q x + u r u)`.

    `noise` and `start` are covariances. A plain number stands for that multiple of the identity.
    """

    def __init__(
        self,
        a: ArrayLike = 0.9,
        b: ArrayLike = 1.0,
        q: ArrayLike = 1.0,
        r: ArrayLike = 0.5,
        noise: ArrayLike = 0.01,
        start: ArrayLike = 1.0,
    ) -> None:
        n = len(np.atleast_2d(_numbers("a", a)))
        m = np.shape(b)[-1] if _numbers("b", b).ndim else n
        given = {
            "a": (a, n, n),
            "b": (b, n, m),
            "q": (q, n, n),
            "r": (r, m, m),
            "noise": (noise, n, n),
            "start": (start, n, n),
        }
        self.a, self.b, self.q, self.r, self.noise, self.start = (
            _matrix(name, *parts) for name, parts in given.items()
        )
        roots = [_root("noise", self.noise), _root("start", self.start)]
        super().__init__(own_tasks.LQR, [n, m, self.a, self.b, self.q, self.r, *roots], 2 * n, n)
        self.observation_space = Box(-own_tasks.LQR_LIMIT, own_tasks.LQR_LIMIT, (n,))
        self.action_space = Box(-_NO_BOUND, _NO_BOUND, (m,))


class Joint(OwnTask):
    """Bring a joint from rest at 0 to rest at 1 in 100 steps (after Peters and Schaal 2008).

    The action is its acceleration. It observes its position, its speed and the share of the time.
    """

    def __init__(self, halfway_weight: float = 0.0) -> None:
        super().__init__(own_tasks.JOINT, [halfway_weight], 3, 0)
        high = np.array([_NO_BOUND, _NO_BOUND, 1], np.float32)
        self.observation_space = Box(np.array([-_NO_BOUND, -_NO_BOUND, 0], np.float32), high)
        self.action_space = Box(-_NO_BOUND, _NO_BOUND, (1,))


def _numbers(name: str, value: ArrayLike) -> Array:
    try:
        return np.array(value, float)
    except (TypeError, ValueError):
        raise UsageError(f"{name} must hold numbers, in rows of one length.") from None


def _matrix(name: str, value: ArrayLike, rows: int, columns: int) -> Array:
    array = _numbers(name, value)
    return _array(name, array if array.ndim else array * np.eye(rows), rows, columns)


def _array(name: str, value: ArrayLike, *shape: int) -> Array:
    array = _numbers(name, value)
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise UsageError(
            f"{name} must hold finite numbers in the shape {shape}; its shape is {array.shape}."
        )
    return array


def _probabilities(name: str, value: ArrayLike, *shape: int) -> Array:
    array = _array(name, value, *shape)
    if (array < 0).any() or not np.allclose(array.sum(-1), 1):
        raise UsageError(f"{name} must hold probabilities that add up to 1.")
    return array


def _root(name: str, covariance: Array) -> Array:
    values, vectors = np.linalg.eigh(covariance)
    if not np.allclose(covariance, covariance.T) or values.min() < -1e-12:
        raise UsageError(f"{name} must be a covariance: symmetric, with no negative eigenvalue.")
    root: Array = vectors * np.sqrt(values.clip(0))
    return root
