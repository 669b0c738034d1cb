"""The kernel that runs a policy and a compiled task together for a whole request."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from agentzoo.data.spaces import Array
from agentzoo.native.cache import kernel
from agentzoo.native.choice import (
    CENTRE,
    HIGH,
    LOW,
    RADIUS,
    Exploration,
    add_noise,
    choose,
    only_clips,
)
from agentzoo.native.ledger import Ledger, book, restart, write_row
from agentzoo.native.network import Network, forward, output_rows, workspace
from agentzoo.native.own_tasks import Dynamics
from agentzoo.native.simd import LANES, any_lane, clip, lane_array, rows, splat, where
from agentzoo.native.tasks import Task
from agentzoo.native.worlds import block_functions

# `rollout_kernel` fills these in for each task: see `BlockFunctions`.
start: Any = None
observe: Any = None
step: Any = None


@functools.cache
def rollout_kernel(task: Task | Dynamics) -> Callable[..., int]:
    # A closure would be plainer, but Numba's cache does not recognise one in another process.
    for_task = FunctionType(_run_blocks.__code__, globals() | block_functions(task)._asdict())
    return kernel(for_task, f"-{task.name}")


# Plain tuples, because Numba takes ten times as long to recognise named ones.
def _run_blocks(
    network_parts: tuple[Any, ...],
    entries: Array,
    exploration: Exploration,
    plan: tuple[int, bool, int, float, bool],
    added_noise: Array,
    parameters: Array,
    constants: Array,
    noise_size: int,
    ledger_parts: tuple[Array, Array, Array],
    states: Array,
    table: Array,
    sums: Array,
    first_block: int,
    end_block: int,
) -> int:
    """Run some blocks of lanes. Give the first step with a non-finite action, or else -1.

    Each lane takes at most `steps` steps, and owns that many rows of the table. Arrays that a
    request does not use are empty. `sums[block]` gets that block's observations, in the form
    of `Normalizer.sums`.
    """
    network, ledger = Network(*network_parts), Ledger(*ledger_parts)
    steps, one_episode, time_limit, gamma, clock = plan
    n_observed, n_actions = network.affine.shape[1], len(entries)
    work, own, noise = workspace(network), lane_array(parameters.shape[1]), np.zeros(noise_size)
    state, outputs = lane_array(states.shape[1]), output_rows(network, n_actions)
    seen, following = lane_array(n_observed), lane_array(n_observed)
    actions, applied = lane_array(n_actions), lane_array(n_actions)
    moments, flags = lane_array(2 * n_observed), lane_array(3)
    rewards, ended, live = flags[0], flags[1], flags[2]
    in_lockstep = only_clips(entries, exploration) and not len(added_noise)

    for block in range(first_block, end_block):
        first = block * LANES
        n_live = width = min(LANES, len(states) - first)
        keys, times = ledger.keys[first : first + width], ledger.times[first : first + width]
        moments[:], live[:], live[:width] = 0, 0, 1
        for lane in range(width):
            for i in range(len(own)):
                own[i, lane] = parameters[first + lane, i]
            for i in range(len(state)):
                state[i, lane] = states[first + lane, i]
            if times[lane] == 0:
                start(constants, keys[lane], state[:, lane], noise)
        observe(constants, state, seen, live)

        for t in range(steps):
            for lane in range(width * clock):
                seen[-1, lane], following[-1, lane] = times[lane], times[lane] + 1
            sums[block, 0, 0] += n_live
            for i in range(n_observed):
                counted = where(rows(live)[0] > 0.0, rows(seen)[i], 0.0)
                rows(moments)[i] += counted
                rows(moments)[n_observed + i] += counted * counted

            forward(network, own, seen, work, outputs)
            for lane in range(0 if in_lockstep else width):
                if live[lane]:
                    choose(entries, exploration, outputs, actions, lane, keys[lane], times[lane])
                    if len(added_noise):
                        add_noise(entries, added_noise[first + lane, t], actions, lane)
            poison = splat(0.0)
            for i in range(n_actions):
                chosen = rows(outputs if in_lockstep else actions)[i]
                poison += chosen - chosen
                action = clip(chosen, entries[i, LOW], entries[i, HIGH])
                rows(actions)[i] = action if in_lockstep else chosen
                rows(applied)[i] = entries[i, CENTRE] + entries[i, RADIUS] * action
            if any_lane(where(poison < 1.0, 0.0, rows(live)[0]) > 0.0):
                return t

            step(constants, state, applied, noise, keys, times, flags)
            observe(constants, state, following, live)

            restarted = False
            for lane in range(width):
                if not live[lane]:
                    continue
                env = first + lane
                for i in range(n_observed if times[lane] == 0 else 0):
                    sums[block, 3, i] += 1.0
                    sums[block, 4, i] += np.float64(seen[i, lane]) ** 2
                book(ledger, env, rewards[lane], gamma)
                truncated = times[lane] >= time_limit
                if len(table):
                    write_row(
                        table[env * steps + t],
                        ledger,
                        env,
                        seen[:, lane],
                        actions[:, lane],
                        rewards[lane],
                        following[:, lane],
                        ended[lane] > 0,
                        truncated,
                    )
                if (ended[lane] or truncated) and one_episode:
                    live[lane], n_live = 0, n_live - 1
                elif ended[lane] or truncated:
                    restart(ledger, env)
                    start(constants, keys[lane], state[:, lane], noise)
                    restarted = True
            if n_live == 0:
                break
            if restarted:
                observe(constants, state, following, live)
            for i in range(n_observed):
                rows(seen)[i] = rows(following)[i]

        for lane in range(width):
            for i in range(len(state)):
                states[first + lane, i] = state[i, lane]
            for i in range(n_observed):
                sums[block, 0, i] = sums[block, 0, 0]
                sums[block, 1, i] += np.float64(moments[i, lane])
                sums[block, 2, i] += np.float64(moments[n_observed + i, lane])
    return -1
