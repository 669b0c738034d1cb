"""The kernels behind one step of envs that Python drives: act, then record."""

import math
from typing import Any

import numpy as np

from agentzoo.data.spaces import Array
from agentzoo.native.cache import kernel
from agentzoo.native.choice import Exploration, add_noise, choose
from agentzoo.native.ledger import Ledger, book, restart, write_row
from agentzoo.native.network import Network, forward, output_rows, workspace
from agentzoo.native.simd import LANES, lane_array

FINE, BAD_REWARD, BAD_OBSERVATION = range(3)
_NEAR_ZERO = 5.0


@kernel
def act(
    network_parts: tuple[Any, ...],
    entries: Array,
    own: Array,
    inputs: Array,
    lanes: Array,
    keys: Array,
    times: Array,
    exploration: Exploration,
    noise: Array,
    actions: Array,
) -> bool:
    """Fill `actions[i]` for lane `lanes[i]`, which must rise. Say whether all are finite.

    `inputs` holds every lane's observation or, if the network has no layers, the outputs that
    torch has computed. `own[block]` holds per-lane weights; `noise[i]` is added to `actions[i]`.
    """
    network, size = Network(*network_parts), len(entries)
    given, work, chosen = lane_array(inputs.shape[1]), workspace(network), lane_array(size)
    outputs = output_rows(network, size) if len(network.sizes) else given
    block, finite = -1, True
    for index, env in enumerate(lanes):
        if env // LANES != block:
            block = env // LANES
            for lane in range(min(LANES, len(inputs) - block * LANES)):
                for i in range(inputs.shape[1]):
                    given[i, lane] = inputs[block * LANES + lane, i]
            if len(network.sizes):
                forward(network, own[min(block, len(own) - 1)], given, work, outputs)
        lane = env % LANES
        choose(entries, exploration, outputs, chosen, lane, keys[env], times[env])
        if len(noise):
            add_noise(entries, noise[index], chosen, lane)
        for i in range(size):
            actions[index, i] = chosen[i, lane]
            finite &= math.isfinite(chosen[i, lane])
    return finite


@kernel
def all_finite(values: Array) -> bool:
    faults = 0
    for index in range(len(values)):
        faults += values[index] - values[index] != 0
    return faults == 0


@kernel
def update_normalizer(
    totals: Array, affine: Array, columns: Array, mild: bool, new_sums: Array
) -> None:
    """Add `new_sums` to a `Normalizer`'s sums, and bring its `affine` up to date in `columns`."""
    for i in range(len(columns)):
        for row in range(len(totals)):
            totals[row, i] += new_sums[row, i]
        mean, square = totals[1, i] / totals[0, i], totals[2, i] / totals[0, i]
        if not (columns[i] and math.isfinite(square)):
            continue
        variance = square - mean * mean
        # A column that has not varied yet keeps its scale, instead of getting a huge one.
        scale = 1 / math.sqrt(variance) if variance > 1e-12 * square + 1e-30 else affine[1, i]
        if mild and totals[4, i] <= _NEAR_ZERO**2 * totals[3, i]:
            # The centring fades out as the spread nears 1, so that nothing jumps there.
            mean, scale = mean * min(max(scale - 1, 0.0), 1.0), max(scale, 1.0)
        affine[0, i], affine[1, i] = mean, scale


@kernel
def record(
    keys: Array,
    times: Array,
    totals: Array,
    lanes: Array,
    observations: Array,
    actions: Array,
    rewards: Array,
    next_observations: Array,
    terminated: Array,
    truncated: Array,
    gamma: float,
    time_limit: int,
    one_episode: bool,
    table: Array,
    sums: Array,
    finished: Array,
) -> tuple[int, int]:
    """Book one step of `lanes`, write it to `table` unless that is empty, and move them on.

    `actions` and `table` have a row for each of `lanes`; the other arrays have one for every lane.
    Give a fault and the index in `lanes` where it is, or FINE and how many lanes are now in
    `finished`.
    """
    ledger, n_finished = Ledger(keys, times, totals), 0
    for index, env in enumerate(lanes):
        if not math.isfinite(np.float32(rewards[env])):
            return BAD_REWARD, index
        for i in range(observations.shape[1]):
            seen = np.float64(observations[env, i])
            if not math.isfinite(seen + next_observations[env, i]):
                return BAD_OBSERVATION, index
            sums[0, i] += 1.0
            sums[1, i] += seen
            sums[2, i] += seen * seen
            if times[env] == 0:
                sums[3, i] += 1.0
                sums[4, i] += seen * seen
        book(ledger, env, rewards[env], gamma)
        truncated[env] |= ledger.times[env] >= time_limit
        if len(table):
            write_row(
                table[index],
                ledger,
                env,
                observations[env],
                actions[index],
                rewards[env],
                next_observations[env],
                terminated[env],
                truncated[env],
            )
        for i in range(observations.shape[1]):
            observations[env, i] = next_observations[env, i]
        if terminated[env] or truncated[env]:
            finished[n_finished] = env
            n_finished += 1
            if not one_episode:
                restart(ledger, env)
    return FINE, n_finished
