"""Chooses how to run an env, and turns what comes back into a `Rollout`."""

import functools
import importlib.util
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from agentzoo.core.collecting.compiled import CompiledRunner
from agentzoo.core.collecting.harvest import NO_LIMIT, Harvest, Observer
from agentzoo.core.collecting.stepped import SteppedRunner
from agentzoo.core.registry import registry
from agentzoo.core.settings import Settings
from agentzoo.data.random import upload
from agentzoo.data.requests import Episodes, Request, Steps
from agentzoo.data.rollout import Rollout, row_width
from agentzoo.data.spaces import Array
from agentzoo.envs.source import EnvSource
from agentzoo.native.actor import Actor
from agentzoo.native.keys import env_seed
from agentzoo.native.ledger import DISCOUNTED, RETURN, Ledger, abandon, close_table, new_ledger
from agentzoo.system import require_memory, usable_cores

if TYPE_CHECKING:
    from agentzoo.core.collecting.resident import ResidentRunner

_log = logging.getLogger("agentzoo")

# An env that states no time limit may never end. Its episodes get an equal share of the steps
# that are left, within these bounds.
SHORTEST_CAP, LONGEST_CAP = 1000, 100_000
_NO_ROWS = np.zeros(0, np.int64)
_NO_SUMS = np.zeros((0, 0))


class Collector:
    def __init__(self, source: EnvSource, actor: Actor, settings: Settings, seed: int) -> None:
        self.source, self.actor, self.settings, self.seed = source, actor, settings, seed
        self.stop = threading.Event()
        """Set this, from any thread or a signal handler, to abandon the request under way."""
        self.threads = settings.threads or usable_cores()
        self.draws = 0
        """How many sets of episode keys have been used."""
        self.ledger = new_ledger(self._keys("envs", settings.n_envs))
        self.longest_episode = 0
        self._device = actor.policy.device
        self._warned = False
        self._stand_ins = source.spec is not None and settings.backend == "auto"
        self._stand_ins &= source.spaces.observations.preset is None
        self._stepped: dict[bool, SteppedRunner] = {}
        self._compiled: CompiledRunner | None = None
        self.resident: ResidentRunner | None = None
        """Set while the envs are on a GPU. It then keeps the observations' sums to itself."""
        as_observed = source.spaces.observations.preset is None
        may_compile = settings.backend == "auto" and as_observed and actor.compiled
        if may_compile and (world := source.compiled_world()):
            self._compiled = CompiledRunner(
                world, actor, settings.n_envs, settings.gamma, self.threads
            )

    @property
    def backend(self) -> str:
        """What serves requests that need no exact seeds."""
        return "compiled" if self._compiled else self._stepped_runner(exact=False).lanes.name

    @contextmanager
    def on_device(self) -> Iterator[None]:
        """Keep the envs on the policy's GPU meanwhile, if they can be. It allows no observer."""
        runner = self._resident_runner
        if runner is None or self._compiled is None:
            yield
            return
        runner.move_in(self.ledger, self._compiled.states)
        self.resident = runner
        try:
            yield
        finally:
            self.resident = None
            runner.copy_out(self.ledger, self._compiled.states)

    @functools.cached_property
    def _resident_runner(self) -> "ResidentRunner | None":
        if self._compiled is None or not can_run_kernels(self._device):
            return None
        from agentzoo.core.collecting.resident import ResidentRunner

        return ResidentRunner(self._compiled.world, self.actor.policy, self.settings)

    def collect(
        self, request: Request, observer: Observer | None = None, steps_left: int = NO_LIMIT
    ) -> tuple[Rollout, Array]:
        """The rollout, and its observations in the form of `Normalizer.sums`."""
        limit = self.settings.max_episode_steps or NO_LIMIT
        if self._compiled and self.source.time_limit:
            limit = min(limit, self.source.time_limit)
        if isinstance(request, Steps):
            request.check(self.settings.n_envs, self.source.spaces, self.actor.size)
            self._require_table(request.count * self.settings.n_envs)
            if self.resident:
                return self.resident.steps(request, limit), _NO_SUMS
            runner = self._compiled or self._stepped_runner(exact=False)
            harvest = runner.steps(request, self.ledger, limit, observer)
            return self._rollout(request, harvest, request.count), harvest.sums
        if not isinstance(request, Episodes):
            raise TypeError(f"ask() must return Steps or Episodes, but it returned {request!r}.")
        return self._episodes(request, limit, observer, steps_left)

    def _episodes(
        self, request: Episodes, limit: int, observer: Observer | None, steps_left: int
    ) -> tuple[Rollout, Array]:
        request.check(self.actor.size)
        capped = limit == NO_LIMIT and self.source.time_limit is None
        if capped:
            limit = max(
                min(steps_left // request.count, LONGEST_CAP), SHORTEST_CAP, self.longest_episode
            )
        rows = 1 if capped or not request.record else min(limit, self.source.time_limit or limit)
        self._require_table(request.count * rows)
        exact = request.seeds is not None
        keys = (
            self._keys("episodes", request.count)
            if request.seeds is None
            else request.seeds.numpy(force=True)
        )
        ledger = new_ledger(keys)
        if self.resident:
            rollout, sums = self.resident.episodes(request, ledger, limit), _NO_SUMS
        else:
            runner = self._compiled or self._stepped_runner(exact)
            # One step past the cap tells an episode that was cut from one that ended there.
            harvest = runner.episodes(request, ledger, limit + capped, observer)
            rollout, sums = self._rollout(request, harvest, int(ledger.times.max())), harvest.sums
        self.draws += 1
        if capped:
            self._note_cuts(ledger.times, limit)
        rollout.episode_returns, rollout.episode_lengths = ledger.totals[:, RETURN], ledger.times
        rollout.discounted_returns = ledger.totals[:, DISCOUNTED].copy()
        return rollout, sums

    def _rollout(self, request: Request, harvest: Harvest, horizon: int) -> Rollout:
        table, lengths = harvest.table, harvest.lengths
        # Nearly every batch fits the first count, so a compiled update sees one shape.
        few = min(max(2 * len(lengths), len(table) // 8), len(table))
        counts = (few, len(table)) if harvest.regular else (0, 0)
        cuts, returns, episode_lengths = close_table(
            table, lengths if len(table) else _NO_ROWS, *counts
        )
        tensors = torch.from_numpy(table), torch.from_numpy(cuts)
        if self._device.type != "cpu":
            tensors = upload(tensors[0], self._device), upload(tensors[1], self._device)
        size = self.source.spaces.observations.size
        return Rollout(
            tensors[0],
            size,
            request,
            tensors[1],
            horizon,
            harvest.regular,
            harvest.steps,
            returns,
            episode_lengths,
        )

    def _stepped_runner(self, exact: bool) -> SteppedRunner:
        """With `exact`, one that obeys seeds."""
        exact = exact or not self._stand_ins
        if exact not in self._stepped:
            self._stepped[exact] = self._open(exact)
        return self._stepped[exact]

    def _open(self, exact: bool) -> SteppedRunner:
        source, count = self.source, self.settings.n_envs
        if exact:
            return SteppedRunner(
                source.open(count, self.threads), self.actor, self.settings.gamma, self.stop
            )
        assert source.spec is not None
        # A resumed run has other keys here, so it does not meet the same starts again.
        seed = env_seed(int(self._keys("back end", 1)[0] ^ self.ledger.keys[0]) | 1 << 62)
        for backend in registry().backends.usable().values():
            if backend.serves(source.spec):
                lanes = backend.open(source.spec, source.spaces, count, seed, self.threads)
                return SteppedRunner(lanes, self.actor, self.settings.gamma, self.stop)
        return self._stepped_runner(exact=True)

    def _keys(self, purpose: str, count: int) -> Array:
        generator = np.random.default_rng([self.seed, self.draws, *purpose.encode()])
        return generator.integers(1 << 62, 1 << 63, count)

    def _require_table(self, rows: int) -> None:
        spaces = self.source.spaces
        size = 12.0 * rows * row_width(spaces.observations.size, spaces.actions.size)
        require_memory(
            size, "One batch of experience", "Ask for fewer steps or episodes at a time."
        )

    def _note_cuts(self, lengths: Array, cap: int) -> None:
        self.longest_episode = int(lengths.max(initial=self.longest_episode, where=lengths <= cap))
        if lengths.max() > cap and not self._warned:
            self._warned = True
            _log.warning(
                "Episodes were cut after %s steps, because the env states no time limit and had "
                "not ended. Set max_episode_steps to choose where.",
                f"{cap:,}",
            )

    def interrupt(self) -> None:
        """Note that something else has used the envs, so the running episodes cannot go on."""
        for runner in self._stepped.values():
            runner.running = False

    def state(self) -> dict[str, Tensor]:
        if self.resident and self._compiled:
            self.resident.copy_out(self.ledger, self._compiled.states)
        arrays = self.ledger._asdict() | {"counts": np.array([self.draws, self.longest_episode])}
        if self._compiled:
            arrays["states"] = self._compiled.states
        return {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}

    def restore(self, state: Mapping[str, Tensor], same_env: bool) -> None:
        """Go on from `state`: exactly where the envs can, and otherwise on new seeds."""
        self.draws, self.longest_episode = state["counts"].tolist()
        ledger = Ledger(*(state[name].numpy().copy() for name in Ledger._fields))
        if [(a.shape, a.dtype) for a in ledger] != [(a.shape, a.dtype) for a in self.ledger]:
            self.draws += 1
            self.ledger = new_ledger(self._keys("envs", self.settings.n_envs))
            return
        self.ledger = ledger
        if self._compiled and same_env and "states" in state:
            self._compiled.states[:] = state["states"].numpy()
        else:
            abandon(ledger)

    def close(self) -> None:
        for runner in set(self._stepped.values()):
            runner.lanes.close()
        self._stepped.clear()
        self.source.close()


def can_run_kernels(device: torch.device) -> bool:
    return device.type == "cuda" and _has_numba_cuda()


@functools.cache
def _has_numba_cuda() -> bool:
    found = importlib.util.find_spec("numba_cuda") is not None
    if not found:
        _log.warning(
            "The envs run on the CPU, and only updates on the GPU. "
            "To keep both there: pip install 'agentzoo[cuda]'"
        )
    return found
