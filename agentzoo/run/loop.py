"""The one loop that trains every algorithm."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from torch import Tensor

from agentzoo.core.collecting.collector import SHORTEST_CAP, Collector
from agentzoo.core.collecting.harvest import StoppedError
from agentzoo.core.reporter import Reporter
from agentzoo.data.random import derive_seed
from agentzoo.data.requests import Episodes
from agentzoo.data.rollout import Rollout, VectorStep
from agentzoo.errors import NonFiniteError
from agentzoo.models.optimizer import Optimizer
from agentzoo.run.allocator import keep_freed_memory
from agentzoo.run.isolation import seeded_torch, torch_threads

if TYPE_CHECKING:
    from agentzoo.run.agent import Agent

_log = logging.getLogger("agentzoo")
_ROWS_IN_A_RUN = 200


class Loop:
    """One call of `Agent.learn`."""

    def __init__(
        self, agent: "Agent", collector: Collector, reporters: Sequence[Reporter], steps: int
    ) -> None:
        self.agent, self.algorithm, self.collector = agent, agent.algorithm, collector
        self.reporters = reporters
        self.end = agent.num_timesteps + steps
        self.random_before_ask: Tensor | None = None
        """While a request is under way: the generator's state at the last update."""
        self._log_every = agent.settings.log_every or max(
            agent.settings.total_steps // _ROWS_IN_A_RUN, 1
        )
        self.metrics: Mapping[str, Tensor | float] = {}
        self._optimizers = [m for m in self.algorithm.modules() if isinstance(m, Optimizer)]
        self._listeners = {
            event: [
                getattr(r, event)
                for r in reporters
                if getattr(type(r), event) is not getattr(Reporter, event)
            ]
            for event in ("on_request", "on_step", "on_rollout", "on_update")
        }
        self._update_seed = derive_seed(agent.seed, "updates") >> 1
        self._clock = 0.0

    def run(self) -> None:
        agent, stop = self.agent, self.collector.stop
        stop.clear()
        keep_freed_memory()
        with torch_threads(agent.settings.torch_threads), ExitStack() as endings:
            for reporter in self.reporters:
                reporter.on_start(agent)
                endings.callback(reporter.on_end, agent)
            self.collector.actor.refresh()
            if not self._listeners["on_step"]:
                endings.enter_context(self.collector.on_device())
                endings.callback(self.count_episodes)
            self._clock = time.perf_counter()
            try:
                with suppress(StoppedError):
                    while agent.num_timesteps < self.end and not stop.is_set():
                        self._iterate()
                self._check()
            except NonFiniteError as error:
                raise NonFiniteError(error.cause, agent.num_timesteps + (error.step or 0)) from None
            finally:
                if self.random_before_ask is not None:
                    self.algorithm.random.generator.set_state(self.random_before_ask)
                    self.random_before_ask = None
            if agent.num_timesteps > agent.tally.logged_steps:
                self._log_row()
            for reporter in self.reporters:
                reporter.on_finish(agent)
        if not agent.tally.episodes and self.collector.ledger.times.min() > SHORTEST_CAP:
            _log.warning(
                "No episode has ended, so the budget cut them. Consider max_episode_steps."
            )

    def _iterate(self) -> None:
        agent, algorithm, collector, listeners = (
            self.agent,
            self.algorithm,
            self.collector,
            self._listeners,
        )
        before = algorithm.num_timesteps
        if agent.settings.schedules:
            algorithm.settings = agent.settings.at(before)
        self.random_before_ask = algorithm.random.generator.get_state()
        request = algorithm.ask()
        if listeners["on_request"]:
            self._notify(listeners["on_request"], request)
        observer = self._observe if listeners["on_step"] else None
        rollout, sums = collector.collect(request, observer, self.end - before)
        if listeners["on_rollout"]:
            self._notify(listeners["on_rollout"], rollout)

        self.random_before_ask = None
        algorithm.num_timesteps = after = before + rollout.steps
        self.metrics = self._tell(rollout) or self.metrics
        algorithm.num_updates += 1
        # Only now, so that the update saw the same normaliser as the policy that acted.
        if collector.resident is None:
            collector.actor.take_in(sums)
            collector.actor.refresh()
            agent.tally.add(rollout)
        else:
            collector.resident.after_update()
            if isinstance(request, Episodes):
                agent.tally.add(rollout)

        row_is_due = after // self._log_every > before // self._log_every
        # Reading a GPU's flag makes the CPU wait for it.
        if row_is_due or algorithm.device.type == "cpu":
            self._check()
        if row_is_due:
            self._log_row()
        if listeners["on_update"]:
            self._notify(listeners["on_update"])

    def _tell(self, rollout: Rollout) -> Mapping[str, Tensor | float] | None:
        algorithm = self.algorithm
        if algorithm.built_in_modules_only:
            return algorithm.tell(rollout)
        with seeded_torch(self._update_seed + algorithm.num_updates, algorithm.device):
            algorithm.train()
            try:
                return algorithm.tell(rollout)
            finally:
                algorithm.eval()

    def count_episodes(self) -> None:
        """Bring the tally up to date with envs that run on a GPU. It waits for the GPU."""
        if self.collector.resident:
            tally = self.agent.tally
            episodes, returns, lengths = self.collector.resident.take_finished()
            tally.episodes += episodes
            tally.returns += returns
            tally.lengths += lengths

    def _check(self) -> None:
        if self.collector.resident:
            self.collector.resident.check()
        for optimizer in self._optimizers:
            if optimizer.take_refusals():
                raise NonFiniteError(
                    "A gradient or a step became NaN or infinite (is learning_rate too high?)"
                )

    def _observe(self, step: VectorStep) -> bool:
        self._notify(self._listeners["on_step"], step)
        return not self.collector.stop.is_set()

    def _log_row(self) -> None:
        agent = self.agent
        self.count_episodes()
        metrics = {
            name: float(v.detach() if isinstance(v, Tensor) else v)
            for name, v in self.metrics.items()
        }
        self._notify([])  # After the waiting, so that the GPU's queue counts as learning time.
        row = agent.tally.close_row(agent.num_timesteps, self.algorithm.num_updates)
        agent.log(metrics | row)
        self._clock = time.perf_counter()

    def _notify(self, listeners: list[Callable[..., None]], *arguments: Any) -> None:
        """The clock stands still while reporters work."""
        self.agent.tally.seconds += time.perf_counter() - self._clock
        for listener in listeners:
            listener(self.agent, *arguments)
        self._clock = time.perf_counter()
