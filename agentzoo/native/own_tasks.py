"""The dynamics of agentzoo's own tasks, for one env at a time.

The Gymnasium classes in `agentzoo.envs.own` call these functions as plain Python, and the rollout
kernel compiles them. `constants` describes the problem; `noise` holds standard normal numbers.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline


class Dynamics(NamedTuple):
    name: str
    start: Callable[[Array, Array, Array], None]
    """`(constants, state, noise)`."""
    observe: Callable[[Array, Array, Array], None]
    """`(constants, state, observation)`."""
    step: Callable[[Array, Array, Array, Array], tuple[float, bool]]
    """`(constants, state, action, noise)` gives the reward, and whether the task ended."""


@inline
def _draw_state(constants: Array, first: int, noise: Array) -> int:
    """From the running sums of probabilities that begin at `constants[first]`."""
    share, state = 0.5 + 0.5 * math.erf(noise[0] / math.sqrt(2.0)), 0
    while state < constants[0] - 1 and constants[first + state] <= share:
        state += 1
    return state


# A finite MDP's constants: the numbers of states and actions, the start's probabilities, the
# terminal flags, and for each state and action its reward and the next state's probabilities.
@inline
def _start_mdp(constants: Array, state: Array, noise: Array) -> None:
    state[0] = _draw_state(constants, 2, noise)


@inline
def _observe_mdp(constants: Array, state: Array, observation: Array) -> None:
    for i in range(int(constants[0])):
        observation[i] = i == state[0]


@inline
def _step_mdp(constants: Array, state: Array, action: Array, noise: Array) -> tuple[float, bool]:
    n_states, n_actions = int(constants[0]), int(constants[1])
    first = 2 + 2 * n_states + (int(state[0]) * n_actions + int(action[0])) * (n_states + 1)
    state[0] = following = _draw_state(constants, first + 1, noise)
    return constants[first], constants[2 + n_states + following] > 0


# An LQR's constants: the sizes of state and action, then A, B, Q, R and square roots of the
# covariances of the noise and the start. The state is followed by as much room to work in.
@inline
def _dot(constants: Array, first: int, row: int, x: Array, size: int) -> float:
    total = 0.0
    for j in range(size):
        total += constants[first + row * size + j] * x[j]
    return total


@inline
def _start_lqr(constants: Array, state: Array, noise: Array) -> None:
    n = int(constants[0])
    for i in range(n):
        state[i] = _dot(constants, len(constants) - n * n, i, noise, n)


@inline
def _observe_lqr(constants: Array, state: Array, observation: Array) -> None:
    for i in range(int(constants[0])):
        observation[i] = state[i]


LQR_LIMIT = 1e6
"""Each coordinate stays within this, so that an unstable controller's cost stays finite."""


@inline
def _step_lqr(constants: Array, state: Array, action: Array, noise: Array) -> tuple[float, bool]:
    n, m, cost = int(constants[0]), int(constants[1]), 0.0
    a, b = 2, 2 + n * n
    q, r = b + n * m, b + n * m + n * n
    for i in range(m):
        cost += action[i] * _dot(constants, r, i, action, m)
    for i in range(n):
        cost += state[i] * _dot(constants, q, i, state, n)
        drift = _dot(constants, a, i, state, n) + _dot(constants, b, i, action, m)
        state[n + i] = drift + _dot(constants, r + m * m, i, noise, n)
    for i in range(n):
        state[i] = min(max(state[n + i], -LQR_LIMIT), LQR_LIMIT)
    return -cost, False


# A joint's state is its position, its speed and the step. The one constant is the weight of the
# goal at half time.
JOINT_STEPS = 100


@inline
def _start_joint(constants: Array, state: Array, noise: Array) -> None:
    state[0] = state[1] = state[2] = 0.0


@inline
def _observe_joint(constants: Array, state: Array, observation: Array) -> None:
    observation[0], observation[1], observation[2] = state[0], state[1], state[2] / JOINT_STEPS


@inline
def _step_joint(constants: Array, state: Array, action: Array, noise: Array) -> tuple[float, bool]:
    dt = 1 / JOINT_STEPS
    state[1] += dt * action[0]
    state[0] += dt * state[1]
    state[2] += 1
    cost = 0.001 * dt * action[0] ** 2
    if state[2] == JOINT_STEPS // 2:
        cost += constants[0] * (state[0] - 1.5) ** 2
    if state[2] == JOINT_STEPS:
        cost += 100 * (state[0] - 1) ** 2 + state[1] ** 2
    return -cost, state[2] >= JOINT_STEPS


FINITE_MDP = Dynamics("mdp", _start_mdp, _observe_mdp, _step_mdp)
LQR = Dynamics("lqr", _start_lqr, _observe_lqr, _step_lqr)
JOINT = Dynamics("joint", _start_joint, _observe_joint, _step_joint)
