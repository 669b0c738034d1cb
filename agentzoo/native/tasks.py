"""Gymnasium's classic-control tasks, written without branches so that lanes run in lockstep.

`step(state, action)` updates the state in place and gives the reward and whether the task ended.
The equations and constants are those of the stock envs; tests hold the two equal step by step.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from agentzoo.native.cache import inline
from agentzoo.native.simd import Real, Rows, clip, sincos, where, wrap


class Task(NamedTuple):
    entry_point: str
    """The Gymnasium class that this task stands in for."""
    start_low: tuple[float, ...]
    start_high: tuple[float, ...]
    """Each state variable starts uniformly between these."""
    observe: Callable[[Rows, Rows], None]
    step: Callable[[Rows, Rows], tuple[Real, Any]]

    @property
    def name(self) -> str:
        return self.entry_point.rpartition(":")[2]


@inline
def _observe_cart_pole(state: Rows, observation: Rows) -> None:
    for index in range(4):
        observation[index] = state[index]


@inline
def _step_cart_pole(state: Rows, action: Rows) -> tuple[Real, Any]:
    gravity, pole_mass, total_mass, half_length, dt = 9.8, 0.1, 1.1, 0.5, 0.02
    position, speed, angle, spin = state[0], state[1], state[2], state[3]
    sin, cos = sincos(angle)
    force = 20.0 * action[0] - 10.0
    push = (force + pole_mass * half_length * spin * spin * sin) * (1 / total_mass)
    inertia = half_length * (4 / 3 - pole_mass / total_mass * cos * cos)
    spin_rate = (gravity * sin - cos * push) / inertia
    state[0] = position + dt * speed
    state[1] = speed + dt * (push - pole_mass * half_length / total_mass * spin_rate * cos)
    state[2] = angle + dt * spin
    state[3] = spin + dt * spin_rate
    return 1.0, (abs(state[0]) > 2.4) | (abs(state[2]) > math.pi / 15)


@inline
def _observe_pendulum(state: Rows, observation: Rows) -> None:
    observation[1], observation[0] = sincos(state[0])
    observation[2] = state[1]


@inline
def _step_pendulum(state: Rows, action: Rows) -> tuple[Real, Any]:
    angle, spin, torque, dt = state[0], state[1], action[0], 0.05
    cost = angle * angle + 0.1 * spin * spin + 0.001 * torque * torque
    state[1] = clip(spin + dt * (15.0 * sincos(angle)[0] + 3.0 * torque), -8.0, 8.0)
    state[0] = wrap(angle + dt * state[1])
    return -cost, cost < 0.0  # It never ends.


@inline
def _observe_acrobot(state: Rows, observation: Rows) -> None:
    observation[1], observation[0] = sincos(state[0])
    observation[3], observation[2] = sincos(state[1])
    observation[4], observation[5] = state[2], state[3]


@inline
def _acrobot_rates(x: tuple[Real, ...], torque: Real) -> tuple[Real, ...]:
    """Two links of unit mass, length and inertia, with their centres of mass half way along."""
    shoulder, elbow, shoulder_spin, elbow_spin = x
    sin, cos = sincos(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    lower_load = 4.9 * sincos(shoulder + elbow)[0]
    coriolis = sin * elbow_spin * (0.5 * elbow_spin + shoulder_spin)
    upper_load = 14.7 * sincos(shoulder)[0] + lower_load - coriolis
    share = coupling / inertia
    drive = torque + share * upper_load - 0.5 * sin * shoulder_spin * shoulder_spin - lower_load
    elbow_rate = drive / (1.25 - share * coupling)
    return shoulder_spin, elbow_spin, -(coupling * elbow_rate + upper_load) / inertia, elbow_rate


@inline
def _advance(x: tuple[Real, ...], rates: tuple[Real, ...], dt: float) -> tuple[Real, ...]:
    return x[0] + dt * rates[0], x[1] + dt * rates[1], x[2] + dt * rates[2], x[3] + dt * rates[3]


@inline
def _step_acrobot(state: Rows, action: Rows) -> tuple[Real, Any]:
    x, torque, dt = (state[0], state[1], state[2], state[3]), action[0] - 1.0, 0.2
    # One step of the classical Runge-Kutta method.
    k1 = _acrobot_rates(x, torque)
    k2 = _acrobot_rates(_advance(x, k1, dt / 2), torque)
    k3 = _acrobot_rates(_advance(x, k2, dt / 2), torque)
    k4 = _acrobot_rates(_advance(x, k3, dt), torque)
    end = _advance(x, _advance(_advance(k1, k4, 1.0), _advance(k2, k3, 1.0), 2.0), dt / 6)
    state[0], state[1] = wrap(end[0]), wrap(end[1])
    state[2] = clip(end[2], -4 * math.pi, 4 * math.pi)
    state[3] = clip(end[3], -9 * math.pi, 9 * math.pi)
    above_line = sincos(state[0])[1] + sincos(state[0] + state[1])[1] < -1.0
    return where(above_line, 0.0, -1.0), above_line


@inline
def _observe_car(state: Rows, observation: Rows) -> None:
    observation[0], observation[1] = state[0], state[1]


@inline
def _drive_car(state: Rows, push: Real, goal: float) -> Any:
    speed = clip(state[1] + push - 0.0025 * sincos(3.0 * state[0])[1], -0.07, 0.07)
    state[0] = clip(state[0] + speed, -1.2, 0.6)
    state[1] = where((state[0] <= -1.2) & (speed < 0.0), 0.0, speed)
    return (state[0] >= goal) & (state[1] >= 0.0)


@inline
def _step_car(state: Rows, action: Rows) -> tuple[Real, Any]:
    return -1.0, _drive_car(state, 0.001 * (action[0] - 1.0), 0.5)


@inline
def _step_continuous_car(state: Rows, action: Rows) -> tuple[Real, Any]:
    arrived = _drive_car(state, 0.0015 * action[0], 0.45)
    return where(arrived, 100.0, 0.0) - 0.1 * action[0] * action[0], arrived


_CLASSIC = "gymnasium.envs.classic_control."

TASKS = {
    "CartPole-v1": Task(
        _CLASSIC + "cartpole:CartPoleEnv",
        (-0.05,) * 4,
        (0.05,) * 4,
        _observe_cart_pole,
        _step_cart_pole,
    ),
    "Pendulum-v1": Task(
        _CLASSIC + "pendulum:PendulumEnv",
        (-math.pi, -1.0),
        (math.pi, 1.0),
        _observe_pendulum,
        _step_pendulum,
    ),
    "Acrobot-v1": Task(
        _CLASSIC + "acrobot:AcrobotEnv", (-0.1,) * 4, (0.1,) * 4, _observe_acrobot, _step_acrobot
    ),
    "MountainCar-v0": Task(
        _CLASSIC + "mountain_car:MountainCarEnv", (-0.6, 0.0), (-0.4, 0.0), _observe_car, _step_car
    ),
    "MountainCarContinuous-v0": Task(
        _CLASSIC + "continuous_mountain_car:Continuous_MountainCarEnv",
        (-0.6, 0.0),
        (-0.4, 0.0),
        _observe_car,
        _step_continuous_car,
    ),
}
