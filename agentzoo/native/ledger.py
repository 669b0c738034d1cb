"""Bookkeeping that every back end shares: each lane's running episode, and the table of steps."""

from typing import NamedTuple

import numpy as np

from agentzoo.data.rollout import END, OBSERVATION, REWARD, TERMINATED, TIME, TOTAL, TRUNCATED
from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline, kernel
from agentzoo.native.keys import next_key

RETURN, DISCOUNTED, DISCOUNT = range(3)


class Ledger(NamedTuple):
    """The episode that each lane is in."""

    keys: Array
    times: Array
    totals: Array
    """`[lanes, 3]`: the return so far, the discounted return, and the next reward's discount."""


def new_ledger(keys: Array) -> Ledger:
    totals = np.zeros((len(keys), 3))
    totals[:, DISCOUNT] = 1.0
    return Ledger(keys.astype(np.int64), np.zeros(len(keys), np.int64), totals)


@inline
def book(ledger: Ledger, lane: int, reward: float, gamma: float) -> None:
    ledger.times[lane] += 1
    ledger.totals[lane, RETURN] += reward
    ledger.totals[lane, DISCOUNTED] += ledger.totals[lane, DISCOUNT] * reward
    ledger.totals[lane, DISCOUNT] *= gamma


@inline
def restart(ledger: Ledger, lane: int) -> None:
    ledger.keys[lane] = next_key(ledger.keys[lane])
    ledger.times[lane] = 0
    ledger.totals[lane, RETURN] = ledger.totals[lane, DISCOUNTED] = 0.0
    ledger.totals[lane, DISCOUNT] = 1.0


def abandon(ledger: Ledger) -> None:
    """Drop each episode that has begun, for one with a new key."""
    with np.errstate(over="ignore"):
        for lane in ledger.times.nonzero()[0].tolist():
            restart(ledger, lane)


@inline
def write_row(
    row: Array,
    ledger: Ledger,
    lane: int,
    observation: Array,
    action: Array,
    reward: float,
    next_observation: Array,
    terminated: bool,
    truncated: bool,
) -> None:
    """Record a step that has been booked."""
    row[REWARD], row[TERMINATED], row[TRUNCATED] = reward, terminated, truncated and not terminated
    row[END] = terminated or truncated
    row[TIME], row[TOTAL] = ledger.times[lane] - 1, ledger.totals[lane, RETURN]
    size = len(observation)
    for i in range(size):
        row[OBSERVATION + i], row[OBSERVATION + size + i] = observation[i], next_observation[i]
    for i in range(len(action)):
        row[OBSERVATION + 2 * size + i] = action[i]


@kernel
def close_table(table: Array, lane_lengths: Array, few: int, many: int) -> tuple[Array, ...]:
    """End a segment at each lane's last row; give the cuts, and finished returns and lengths.

    The cuts are padded to `few` if that holds them all, and otherwise to `many`.
    """
    end = 0
    for length in lane_lengths:
        end += length
        if length:
            table[end - 1, END] = 1.0
    cuts = np.zeros(len(table), np.int64)
    returns, lengths = np.empty(len(table)), np.empty(len(table), np.int64)
    n_cuts = n_finished = 0
    for row in range(len(table)):
        if table[row, END] and not table[row, TERMINATED]:
            cuts[n_cuts] = row
            n_cuts += 1
        if table[row, TERMINATED] or table[row, TRUNCATED]:
            returns[n_finished], lengths[n_finished] = table[row, TOTAL], table[row, TIME] + 1
            n_finished += 1
    # With no cut at all, the last row has terminated, so a value written there is ignored.
    padding = cuts[0] if n_cuts else len(table) - 1
    size = few if n_cuts <= few else max(many, n_cuts)
    for index in range(n_cuts, size):
        cuts[index] = padding
    return cuts[:size], returns[:n_finished].copy(), lengths[:n_finished].copy()
