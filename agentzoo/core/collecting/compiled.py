"""Serves requests on a compiled task, with one kernel call for each thread."""

import functools
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from agentzoo.core.collecting.harvest import Harvest, Observer, StoppedError
from agentzoo.data.requests import Episodes, Request, Steps
from agentzoo.data.rollout import Batch, VectorStep, row_width
from agentzoo.data.spaces import Array
from agentzoo.errors import NonFiniteError
from agentzoo.models.normalizer import SUMS
from agentzoo.native.actor import Actor
from agentzoo.native.ledger import Ledger
from agentzoo.native.rollout import rollout_kernel
from agentzoo.native.simd import LANES
from agentzoo.native.worlds import World

_NO_NOISE = np.zeros((0, 0, 0), np.float32)
_NO_PARAMETERS = np.zeros((0, 0), np.float32)
# Waking a thread takes about as long as this many multiply-adds, and a step about that many.
_WORK_FOR_A_THREAD, _WORK_IN_A_STEP = 10_000_000, 1000


class CompiledRunner:
    def __init__(self, world: World, actor: Actor, n_envs: int, gamma: float, threads: int) -> None:
        self.world, self.actor = world, actor
        self.n_envs, self.gamma, self.threads = n_envs, gamma, threads
        self.kernel = rollout_kernel(world.task)
        self.states = np.zeros((n_envs, world.state_size), np.float32)
        """Where each of the `n_envs` envs stands."""
        spaces = actor.policy.spaces
        self.observation_size, self.clock = spaces.observations.size, spaces.observations.clock
        self.width = row_width(self.observation_size, spaces.actions.size)

    def steps(
        self, request: Steps, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        table = np.empty((self.n_envs * request.count, self.width), np.float32)
        lengths = np.empty(self.n_envs, np.int64)
        lengths.fill(request.count)
        if observer is None:
            sums = self._run(request, limit, ledger, self.states, table)
        else:
            # The observer may save or stop, so the envs move on only once it has seen every step.
            ahead, states = Ledger(*(part.copy() for part in ledger)), self.states.copy()
            sums = self._run(request, limit, ahead, states, table)
            self._replay(table, lengths, observer)
            for now, later in zip((*ledger, self.states), (*ahead, states), strict=True):
                now[:] = later
        return Harvest(table, lengths, sums, len(table), True)

    def episodes(
        self, request: Episodes, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        rows = request.count * limit if request.record or observer else 0
        table = np.empty((rows, self.width), np.float32)
        states = np.zeros((request.count, self.world.state_size), np.float32)
        sums = self._run(request, limit, ledger, states, table)
        lengths, steps = ledger.times, int(ledger.times.sum())
        if steps < rows:
            table = table[(np.arange(limit) < lengths[:, None]).ravel()]
        if observer:
            self._replay(table, lengths, observer)
        return Harvest(table if request.record else table[:0], lengths, sums, steps, False)

    def _run(
        self, request: Request, limit: int, ledger: Ledger, states: Array, table: Array
    ) -> Array:
        actor, blocks = self.actor, -(-len(states) // LANES)
        steps, noise, parameters = limit, _NO_NOISE, _NO_PARAMETERS
        if isinstance(request, Steps):
            steps = request.count
            if request.noise is not None:
                noise = np.ascontiguousarray(request.noise.numpy(force=True), np.float32)
        if request.parameters is not None:
            parameters = actor.native_weights(request.parameters)
        plan = (steps, isinstance(request, Episodes), limit, self.gamma, self.clock)
        # Each block has its own sums, added in one order, so the threads do not change the result.
        sums = np.zeros((blocks, SUMS, self.observation_size))
        policy = (actor.network, actor.entries, request.exploration, plan, noise, parameters)
        arguments = (
            *policy,
            self.world.constants,
            self.world.noise_size,
            tuple(ledger),
            states,
            table,
            sums,
        )
        work = len(states) * steps * (actor.size + _WORK_IN_A_STEP)
        shares = min(self.threads, blocks, work // _WORK_FOR_A_THREAD)
        if shares <= 1:
            failed = self.kernel(*arguments, 0, blocks)
        else:
            first, *others = itertools.pairwise(blocks * i // shares for i in range(shares + 1))
            helpers = [_pool(os.getpid()).submit(self.kernel, *arguments, *span) for span in others]
            failed = max(self.kernel(*arguments, *first), *(helper.result() for helper in helpers))
        if failed >= 0:
            raise NonFiniteError("An action is NaN or infinite", step=failed * len(states) + 1)
        total: Array = sums[0] if blocks == 1 else sums.sum(0)
        return total

    def _replay(self, table: Array, lengths: Array, observer: Observer) -> None:
        """Show finished steps as `n_envs` envs side by side would have taken them."""
        firsts = lengths.cumsum() - lengths
        for wave in range(0, len(lengths), self.n_envs):
            wave_lengths = lengths[wave : wave + self.n_envs]
            for t in range(wave_lengths.max()):
                lanes = (wave_lengths > t).nonzero()[0]
                rows = Batch(
                    torch.from_numpy(table[firsts[wave + lanes] + t]), self.observation_size
                )
                if not observer(VectorStep(lanes, rows, None)):
                    raise StoppedError


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="agentzoo")
