"""What one GPU thread does for its lane. The dynamics, heads and books are those of `native`."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agentzoo.data.rollout import END
from agentzoo.native import stepwise
from agentzoo.native.cache import inline
from agentzoo.native.choice import CENTRE, RADIUS, add_noise, choose, limit
from agentzoo.native.ledger import RETURN, Ledger, book, restart, write_row
from agentzoo.native.own_tasks import Dynamics
from agentzoo.native.tasks import Task
from agentzoo.native.worlds import draw_noise, starter

Memory: TypeAlias = Any
"""A tensor in Python, and an array over the same memory in a kernel."""

# The entries of `Work.plan`.
STEPS, ONE_EPISODE, TIME_LIMIT, CLOCK, RECORDS, ADDS_NOISE, ADAPTS = range(7)
# The columns of `Work.finished`.
EPISODES, RETURNS, LENGTHS = range(3)
# The entries of `Work.faults`.
BAD_ACTION, BAD_WEIGHT = range(2)


class Work(NamedTuple):
    """All that a request reads and writes. No array is empty; `plan` says which are in use."""

    keys: Memory
    times: Memory
    totals: Memory
    states: Memory
    finished: Memory
    """`[lanes, 3]`: sums over each lane's episodes, since the CPU last read them."""
    faults: Memory
    plan: Memory
    numbers: Memory
    """A request's `exploration`, then gamma. A graph would freeze plain arguments."""
    constants: Memory
    entries: Memory
    added_noise: Memory
    taken: Memory
    """How many of its steps each lane has taken; all of them, once its one episode is over."""
    seen: Memory
    outputs: Memory
    """`[head inputs, lanes]`: what torch made of `seen`."""
    actions: Memory
    applied: Memory
    noise: Memory
    following: Memory
    table: Memory
    sums: Memory
    """For each lane, its observations in the form of `Normalizer.sums`."""


class LaneFunctions(NamedTuple):
    """Each takes `(work, lane)`."""

    begin: Callable[[Work, int], None]
    advance: Callable[[Work, int], None]


@functools.cache
def lane_functions(task: Task | Dynamics) -> LaneFunctions:
    start = starter(task)
    observe, step = map(inline, _of_task(task) if isinstance(task, Task) else _of_dynamics(task))

    @inline
    def look(work: Work, lane: int) -> None:
        if work.times[lane] == 0:
            start(work.constants, work.keys[lane], work.states[lane], work.noise[lane])
        observe(work.constants, work.states[lane], work.seen[lane])
        if work.plan[CLOCK]:
            work.seen[lane, -1] = work.times[lane]

    def begin(work: Work, lane: int) -> None:
        work.taken[lane] = 0
        for row in range(work.sums.shape[1]):
            for i in range(work.sums.shape[2]):
                work.sums[lane, row, i] = 0.0
        look(work, lane)

    def advance(work: Work, lane: int) -> None:
        if work.taken[lane] < work.plan[STEPS]:
            _act(work, lane)
            reward, terminated = step(work, lane)
            observe(work.constants, work.states[lane], work.following[lane])
            _record(work, lane, np.float32(reward), terminated)
            look(work, lane)

    return LaneFunctions(begin, advance)


def _of_task(task: Task) -> tuple[Callable[..., Any], Callable[..., Any]]:
    observe, step = task.observe, task.step

    def observe_task(constants: Memory, state: Memory, observation: Memory) -> None:
        observe(state, observation)

    def step_task(work: Work, lane: int) -> Any:
        return step(work.states[lane], work.applied[lane])

    return observe_task, step_task


def _of_dynamics(task: Dynamics) -> tuple[Callable[..., Any], Callable[..., Any]]:
    observe, step = task.observe, task.step

    def observe_dynamics(constants: Memory, state: Memory, observation: Memory) -> None:
        observe(constants, state, observation)

    def step_dynamics(work: Work, lane: int) -> Any:
        draw_noise(work.keys[lane], work.times[lane], work.noise[lane])
        return step(work.constants, work.states[lane], work.applied[lane], work.noise[lane])

    return observe_dynamics, step_dynamics


@inline
def _act(work: Work, lane: int) -> None:
    entries, actions, numbers = work.entries, work.actions, work.numbers
    exploration = (numbers[0] > 0, numbers[1], numbers[2], numbers[3])
    choose(entries, exploration, work.outputs, actions, lane, work.keys[lane], work.times[lane])
    if work.plan[ADDS_NOISE]:
        add_noise(entries, work.added_noise[lane, work.taken[lane]], actions, lane)
    for i in range(len(entries)):
        if not math.isfinite(actions[i, lane]):
            # The CPU hears of it only later. Until then the action must be safe as an index.
            work.faults[BAD_ACTION], actions[i, lane] = 1, 0.0
        action = limit(entries, i, actions[i, lane])
        work.applied[lane, i] = entries[i, CENTRE] + entries[i, RADIUS] * action


@inline
def _record(work: Work, lane: int, reward: Any, terminated: bool) -> None:
    ledger, plan = Ledger(work.keys, work.times, work.totals), work.plan
    seen, following, sums = work.seen[lane], work.following[lane], work.sums[lane]
    for i in range(len(seen) * plan[ADAPTS]):
        value, is_start = np.float64(seen[i]), ledger.times[lane] == 0
        sums[0, i] += 1.0
        sums[1, i] += value
        sums[2, i] += value * value
        if is_start:
            sums[3, i] += 1.0
            sums[4, i] += value * value
    book(ledger, lane, reward, work.numbers[4])
    truncated = ledger.times[lane] >= plan[TIME_LIMIT]
    if plan[CLOCK]:
        following[-1] = ledger.times[lane]
    if plan[RECORDS]:
        row, action = work.table[lane * plan[STEPS] + work.taken[lane]], work.actions[:, lane]
        write_row(row, ledger, lane, seen, action, reward, following, terminated, truncated)
        if work.taken[lane] == plan[STEPS] - 1:
            row[END] = 1.0
    work.taken[lane] += 1
    if (terminated or truncated) and plan[ONE_EPISODE]:
        work.taken[lane] = plan[STEPS]
    elif terminated or truncated:
        work.finished[lane, EPISODES] += 1.0
        work.finished[lane, RETURNS] += ledger.totals[lane, RETURN]
        work.finished[lane, LENGTHS] += ledger.times[lane]
        restart(ledger, lane)


class Statistics(NamedTuple):
    """The arguments of `stepwise.update_normalizer`."""

    totals: Memory
    affine: Memory
    columns: Memory
    mild: Memory
    new_sums: Memory


_update_normalizer = inline(vars(stepwise.update_normalizer)["function"])


def take_in(given: Statistics, lane: int) -> None:
    """For a single thread."""
    _update_normalizer(given.totals, given.affine, given.columns, given.mild[0], given.new_sums)
