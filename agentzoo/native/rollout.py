"""The kernel that runs a policy and a compiled task together for a whole request."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline, kernel
from agentzoo.native.choice import CENTRE, HIGH, LOW, RADIUS, Chooser, add_noise, choose
from agentzoo.native.keys import uniform
from agentzoo.native.ledger import Ledger, book, restart, write_row
from agentzoo.native.network import Network, forward, workspace
from agentzoo.native.simd import LANES, clip, lane_array, rows, splat, where
from agentzoo.native.tasks import TASKS


class Plan(NamedTuple):
    """A request, in the kernel's terms. Arrays that a request does not use are empty."""

    steps: int
    """The most steps that a lane takes, and the rows of the table that it owns."""
    one_episode: bool
    time_limit: int
    gamma: float
    deterministic: bool
    epsilon: float
    noise: Array
    parameters: Array


@inline
def draw_start(low: tuple[float, ...], high: tuple[float, ...], key: int, state: Array) -> None:
    for i in range(len(low)):
        state[i] = low[i] + (high[i] - low[i]) * uniform(key, i)


@functools.cache
def rollout_kernel(env_id: str) -> Callable[..., int]:
    _, start_low, start_high, observe, step = TASKS[env_id]

    def run_blocks(
        network: Network,
        chooser: Chooser,
        plan: Plan,
        ledger: Ledger,
        states: Array,
        table: Array,
        sums: Array,
        first_block: int,
        end_block: int,
    ) -> int:
        """Run some blocks of lanes. Give the first step with a non-finite action, or else -1.

        `sums[block]` gets that block's observations, in the form of `Normalizer.sums`.
        """
        n_observed, n_actions = network.sizes[0], len(chooser.entries)
        entries, work = chooser.entries, workspace(network)
        own = lane_array(plan.parameters.shape[1])
        state, outputs = lane_array(len(start_low)), lane_array(network.sizes[-1] + n_actions)
        seen, following = lane_array(n_observed), lane_array(n_observed)
        actions, applied = lane_array(n_actions), lane_array(n_actions)
        moments, flags = lane_array(2 * n_observed), lane_array(3)
        rewards, ended, live = flags[0], flags[1], flags[2]

        for block in range(first_block, end_block):
            first = block * LANES
            n_live = width = min(LANES, len(states) - first)
            moments[:], live[:], live[:width] = 0, 0, 1
            for lane in range(width):
                for i in range(len(own)):
                    own[i, lane] = plan.parameters[first + lane, i]
                for i in range(len(state)):
                    state[i, lane] = states[first + lane, i]
                if ledger.times[first + lane] == 0:
                    draw_start(start_low, start_high, ledger.keys[first + lane], state[:, lane])
            observe(rows(state), rows(seen))

            for t in range(plan.steps):
                sums[block, 0, 0] += n_live
                for i in range(n_observed):
                    counted = where(rows(live)[0] > 0.0, rows(seen)[i], 0.0)
                    rows(moments)[i] += counted
                    rows(moments)[n_observed + i] += counted * counted

                forward(network, own, seen, work, outputs)
                for lane in range(width):
                    if live[lane]:
                        key, time = ledger.keys[first + lane], ledger.times[first + lane]
                        choose(
                            chooser,
                            plan.deterministic,
                            plan.epsilon,
                            outputs,
                            actions,
                            lane,
                            key,
                            time,
                        )
                        if len(plan.noise):
                            add_noise(chooser, plan.noise[first + lane, t], actions, lane)
                        for i in range(n_actions):
                            if not math.isfinite(actions[i, lane]):
                                return t
                for i in range(n_actions):
                    action = clip(rows(actions)[i], entries[i, LOW], entries[i, HIGH])
                    rows(applied)[i] = entries[i, CENTRE] + entries[i, RADIUS] * action

                reward, terminated = step(rows(state), rows(applied))
                rows(rewards)[0], rows(ended)[0] = splat(reward), where(terminated, 1.0, 0.0)
                observe(rows(state), rows(following))

                restarted = False
                for lane in range(width):
                    if not live[lane]:
                        continue
                    env = first + lane
                    book(ledger, env, rewards[lane], plan.gamma)
                    truncated = ledger.times[env] >= plan.time_limit
                    if len(table):
                        write_row(
                            table[env * plan.steps + t],
                            ledger,
                            env,
                            seen[:, lane],
                            actions[:, lane],
                            rewards[lane],
                            following[:, lane],
                            ended[lane] > 0,
                            truncated,
                        )
                    if (ended[lane] or truncated) and plan.one_episode:
                        live[lane], n_live = 0, n_live - 1
                    elif ended[lane] or truncated:
                        restart(ledger, env)
                        draw_start(start_low, start_high, ledger.keys[env], state[:, lane])
                        restarted = True
                if n_live == 0:
                    break
                if restarted:
                    observe(rows(state), rows(following))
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

    return kernel(run_blocks, f"-{env_id}")
