"""Gives both styles of task one interface on a block of lanes, for the rollout kernel."""

from collections.abc import Callable
from typing import NamedTuple

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline
from agentzoo.native.keys import normal, uniform
from agentzoo.native.own_tasks import Dynamics
from agentzoo.native.simd import rows, splat, where
from agentzoo.native.tasks import Task

# A task's noise has counters of its own, far from those of the start and the actions.
_NOISE_COUNTERS = 1 << 50


class World(NamedTuple):
    """A compiled task, with the numbers that describe one problem of its kind."""

    task: Task | Dynamics
    constants: Array
    state_size: int
    noise_size: int


class BlockFunctions(NamedTuple):
    start: Callable[..., None]
    """`(constants, key, state, noise)`, on one lane's columns."""
    observe: Callable[..., None]
    """`(constants, state, observation, live)`."""
    step: Callable[..., None]
    """`(constants, state, action, noise, keys, times, flags)`. Flags: reward, ended, live."""


@inline
def draw_noise(key: int, time: int, noise: Array) -> None:
    """The start's is at time -1."""
    for i in range(len(noise)):
        noise[i] = normal(key, _NOISE_COUNTERS + 2 * (time * len(noise) + i))


def starter(task: Task | Dynamics) -> Callable[..., None]:
    if isinstance(task, Task):
        low, high = task.start_low, task.start_high

        def start_uniformly(constants: Array, key: int, state: Array, noise: Array) -> None:
            for i in range(len(low)):
                state[i] = low[i] + (high[i] - low[i]) * uniform(key, i)

        return inline(start_uniformly)
    start = task.start

    def start_from_noise(constants: Array, key: int, state: Array, noise: Array) -> None:
        draw_noise(key, -1, noise)
        start(constants, state, noise)

    return inline(start_from_noise)


def block_functions(task: Task | Dynamics) -> BlockFunctions:
    observe, step = _in_lockstep(task) if isinstance(task, Task) else _lane_by_lane(task)
    return BlockFunctions(starter(task), inline(observe), inline(step))


def _in_lockstep(task: Task) -> tuple[Callable[..., None], Callable[..., None]]:
    observe, step = task.observe, task.step

    def observe_all(constants: Array, state: Array, observation: Array, live: Array) -> None:
        observe(rows(state), rows(observation))

    def step_all(
        constants: Array,
        state: Array,
        action: Array,
        noise: Array,
        keys: Array,
        times: Array,
        flags: Array,
    ) -> None:
        reward, terminated = step(rows(state), rows(action))
        rows(flags)[0], rows(flags)[1] = splat(reward), where(terminated, 1.0, 0.0)

    return observe_all, step_all


def _lane_by_lane(task: Dynamics) -> tuple[Callable[..., None], Callable[..., None]]:
    observe, step = task.observe, task.step

    def observe_each(constants: Array, state: Array, observation: Array, live: Array) -> None:
        for lane in range(len(live)):
            if live[lane]:
                observe(constants, state[:, lane], observation[:, lane])

    def step_each(
        constants: Array,
        state: Array,
        action: Array,
        noise: Array,
        keys: Array,
        times: Array,
        flags: Array,
    ) -> None:
        for lane in range(len(keys)):
            if flags[2, lane]:
                draw_noise(keys[lane], times[lane], noise)
                reward, terminated = step(constants, state[:, lane], action[:, lane], noise)
                flags[0, lane], flags[1, lane] = reward, terminated

    return observe_each, step_each
