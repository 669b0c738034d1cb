"""Serves requests on a compiled task, with one kernel call for each thread."""

import functools
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from agentzoo.core.collecting.harvest import Harvest, Observer, StoppedError
from agentzoo.data.requests import Episodes, Steps
from agentzoo.data.rollout import Batch, VectorStep, row_width
from agentzoo.data.spaces import Array
from agentzoo.errors import NonFiniteError
from agentzoo.native.actor import Actor
from agentzoo.native.ledger import Ledger
from agentzoo.native.rollout import Plan, rollout_kernel
from agentzoo.native.simd import LANES
from agentzoo.native.tasks import TASKS

_NO_NOISE = np.zeros((0, 0, 0), np.float32)
_NO_PARAMETERS = np.zeros((0, 0), np.float32)
# Waking a thread takes about as long as this many multiply-adds, and a step about that many.
_WORK_FOR_A_THREAD, _WORK_IN_A_STEP = 1e7, 1000


class CompiledRunner:
    def __init__(self, env_id: str, actor: Actor, n_envs: int, gamma: float, threads: int) -> None:
        self.actor, self.n_envs, self.gamma, self.threads = actor, n_envs, gamma, threads
        self.kernel = rollout_kernel(env_id)
        self.states = np.zeros((n_envs, len(TASKS[env_id].start_low)), np.float32)
        """Where each of the `n_envs` envs stands."""
        spaces = actor.policy.spaces
        self.observation_size = spaces.observations.size
        self.width = row_width(self.observation_size, spaces.actions.size)

    def steps(
        self, request: Steps, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        count = request.count
        noise = _NO_NOISE if request.noise is None else _floats(request.noise)
        plan = Plan(
            count,
            False,
            limit,
            self.gamma,
            request.deterministic,
            request.epsilon,
            noise,
            _NO_PARAMETERS,
        )
        table = np.empty((self.n_envs * count, self.width), np.float32)
        lengths = np.full(self.n_envs, count)
        if observer is None:
            sums = self._run(plan, ledger, self.states, table)
        else:
            # The observer may save or stop, so the envs move on only once it has seen every step.
            ahead, states = Ledger(*(part.copy() for part in ledger)), self.states.copy()
            sums = self._run(plan, ahead, states, table)
            self._replay(table, lengths, observer)
            for now, later in zip((*ledger, self.states), (*ahead, states), strict=True):
                now[:] = later
        return Harvest(table, lengths, sums, len(table), regular=True)

    def episodes(
        self, request: Episodes, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        parameters = _NO_PARAMETERS if request.parameters is None else _floats(request.parameters)
        plan = Plan(
            limit,
            True,
            limit,
            self.gamma,
            request.deterministic,
            request.epsilon,
            _NO_NOISE,
            parameters,
        )
        rows = request.count * limit if request.record or observer else 0
        table = np.empty((rows, self.width), np.float32)
        sums = self._run(
            plan, ledger, np.zeros((request.count, self.states.shape[1]), np.float32), table
        )
        lengths, steps = ledger.times, int(ledger.times.sum())
        if steps < rows:
            table = table[(np.arange(limit) < lengths[:, None]).ravel()]
        if observer:
            self._replay(table, lengths, observer)
        return Harvest(table if request.record else table[:0], lengths, sums, steps, regular=False)

    def _run(self, plan: Plan, ledger: Ledger, states: Array, table: Array) -> Array:
        network, blocks = self.actor.network, -(-len(states) // LANES)
        # Each block has its own sums, added in one order, so the threads do not change the result.
        sums = np.zeros((blocks, 3, self.observation_size))
        arguments = (network, self.actor.chooser, plan, ledger, states, table, sums)
        work = len(states) * plan.steps * (len(network.weights) + _WORK_IN_A_STEP)
        shares = int(min(self.threads, blocks, work / _WORK_FOR_A_THREAD))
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


def _floats(values: torch.Tensor) -> Array:
    return np.ascontiguousarray(values.numpy(force=True), np.float32)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="agentzoo")
