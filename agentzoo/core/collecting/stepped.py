"""Serves requests on envs that Python steps."""

import threading

import numpy as np
import torch

from agentzoo.core.collecting.harvest import NO_LIMIT, Harvest, Observer, StoppedError
from agentzoo.data.requests import Episodes, Request, Steps
from agentzoo.data.rollout import Batch, VectorStep, row_width
from agentzoo.data.spaces import Array
from agentzoo.envs.lanes import Lanes
from agentzoo.errors import NonFiniteError, UsageError
from agentzoo.models.normalizer import SUMS
from agentzoo.native import stepwise
from agentzoo.native.actor import NO_NOISE, Actor
from agentzoo.native.keys import env_seed
from agentzoo.native.ledger import Ledger, abandon


class SteppedRunner:
    def __init__(self, lanes: Lanes, actor: Actor, gamma: float, stop: threading.Event) -> None:
        self.lanes, self.actor, self.gamma, self.stop = lanes, actor, gamma, stop
        self.running = False
        """Whether the envs are where the last `Steps` request left them."""
        spaces = lanes.spaces
        self._width = row_width(spaces.observations.size, spaces.actions.size)
        self._clock = spaces.observations.clock
        self._every_lane = np.arange(lanes.count)
        self._finished = np.zeros(lanes.count, np.int64)
        self._no_rows = np.zeros((0, self._width), np.float32)

    def steps(
        self, request: Steps, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        lanes, every = self.lanes, self._every_lane
        if lanes.lockstep and limit != NO_LIMIT:
            raise UsageError(
                "max_episode_steps cannot cut one env of a vector env. Wrap each in a TimeLimit."
            )
        if not self.running:
            abandon(ledger)
            lanes.reset(every, _seeds(ledger.keys))
        self._begin()
        self.actor.assign(request.parameters)
        noise = None if request.noise is None else request.noise.numpy(force=True)
        for t in range(request.count):
            self.running = False  # Until the step is whole: the env may raise.
            added = NO_NOISE if noise is None else np.ascontiguousarray(noise[:, t], np.float32)
            moved, rows, ended = self._step(request, ledger, every, limit, True, added)
            if len(ended):
                lanes.follow_on(ended, _seeds(ledger.keys[ended]))
            self.running = True
            self._pieces.append((moved, rows))
            self._show(moved, rows, observer)
        regular = self._steps == request.count * lanes.count
        table, owners = self._table()
        return Harvest(table, np.bincount(owners), self._sums, self._steps, regular)

    def episodes(
        self, request: Episodes, ledger: Ledger, limit: int, observer: Observer | None
    ) -> Harvest:
        """Episodes run in waves of one for each lane, so which ones count is fixed beforehand."""
        self.running = False
        self._begin()
        keep_rows = request.record or observer is not None
        for first in range(0, request.count, self.lanes.count):
            span = slice(first, first + self.lanes.count)
            wave = Ledger(*(part[span] for part in ledger))
            live = self._every_lane[: len(wave.keys)]
            self.actor.assign(None if request.parameters is None else request.parameters[span])
            self.lanes.reset(live, _seeds(wave.keys))
            while len(live):
                if self.lanes.lockstep:
                    self._steps += self.lanes.count - len(live)
                moved, rows, ended = self._step(request, wave, live, limit, keep_rows, NO_NOISE)
                if request.record:
                    self._pieces.append((moved + first, rows))
                if len(ended):
                    live = np.setdiff1d(live, ended, assume_unique=True)
                self._show(moved, rows, observer)
        table = self._table()[0] if request.record else self._no_rows
        return Harvest(table, ledger.times, self._sums, self._steps, regular=False)

    def _begin(self) -> None:
        self._pieces: list[tuple[Array, Array]] = []
        self._sums = np.zeros((SUMS, self.lanes.spaces.observations.size))
        self._steps = 0

    def _step(
        self,
        request: Request,
        ledger: Ledger,
        live: Array,
        limit: int,
        keep_rows: bool,
        noise: Array,
    ) -> tuple[Array, Array, Array]:
        """Step the `live` lanes. Give those that moved, their rows, and those that finished."""
        lanes = self.lanes
        if self._clock:
            lanes.observations[live, -1] = ledger.times[live]
        try:
            actions = self.actor.act(
                lanes.observations, live, ledger.keys, ledger.times, request.exploration, noise
            )
        except NonFiniteError as error:
            raise NonFiniteError(error.cause, step=self._steps + 1) from None
        moved = lanes.step(live, lanes.spaces.actions.decode(actions))
        if moved is not None:
            live, actions = live[moved], actions[moved]
        if self._clock:
            lanes.next_observations[live, -1] = ledger.times[live] + 1
        rows = np.empty((len(live), self._width), np.float32) if keep_rows else self._no_rows
        fault, count = stepwise.record(
            *ledger,
            live,
            lanes.observations,
            actions,
            lanes.rewards,
            lanes.next_observations,
            lanes.terminated,
            lanes.truncated,
            self.gamma,
            limit,
            isinstance(request, Episodes),
            rows,
            self._sums,
            self._finished,
        )
        if fault != stepwise.FINE:
            field = "reward" if fault == stepwise.BAD_REWARD else "observation"
            raise NonFiniteError(
                f"The env gave a NaN or infinite {field}", step=self._steps + count + 1
            )
        self._steps += len(live)
        return live, rows, self._finished[:count]

    def _show(self, moved: Array, rows: Array, observer: Observer | None) -> None:
        if observer is not None and len(moved):
            batch = Batch(torch.from_numpy(rows), self.lanes.spaces.observations.size)
            if not observer(VectorStep(moved, batch, self.lanes.infos)):
                raise StoppedError
        if self.stop.is_set():
            raise StoppedError

    def _table(self) -> tuple[Array, Array]:
        """The rows, lane after lane, and the lane of each step."""
        pieces, self._pieces = self._pieces, []
        if len(pieces) == 1:
            return pieces[0][1], pieces[0][0]
        owners, rows = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        return rows[owners.argsort(kind="stable")], owners


def _seeds(keys: Array) -> list[int]:
    return [env_seed(key) for key in keys.tolist()]
