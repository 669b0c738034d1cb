"""An algorithm, its env and its progress: what `make` and `load` return."""

import functools
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.collecting.collector import Collector
from agentzoo.core.registry import registry
from agentzoo.core.reporter import Reporter, Row
from agentzoo.core.settings import Settings
from agentzoo.data.random import Random, derive_seed
from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.source import EnvLike, EnvSource, registered_id
from agentzoo.errors import UsageError
from agentzoo.models.policy import Policy
from agentzoo.native.actor import Actor
from agentzoo.run import checkpoint, vec_normalize
from agentzoo.run.evaluation import Evaluation, Evaluator
from agentzoo.run.isolation import seeded_torch, torch_threads
from agentzoo.run.loop import Loop
from agentzoo.run.state import Tensors
from agentzoo.run.tally import Tally


class Agent:
    def __init__(
        self,
        kind: type[Algorithm[Any]],
        settings: Settings,
        spaces: Spaces,
        seed: int,
        device: torch.device,
    ) -> None:
        self.name, self.settings, self.spaces, self.seed, self.device = (
            kind.name,
            settings,
            spaces,
            seed,
            device,
        )
        with (
            torch_threads(settings.torch_threads),
            seeded_torch(derive_seed(seed, "weights"), device),
        ):
            self.algorithm = kind(spaces, settings, Random(derive_seed(seed, "algorithm"), device))
        self.env_id: str | None = None
        """The env's id, if it was named by one."""
        self.env_name = ""
        """What to call the env in a log or a table."""
        self.run_id = uuid.uuid4().hex[:12]
        """The same in every part of a run that is saved and resumed."""
        self.folder: Path | None = None
        """Where reporters may write."""
        self.attachments: dict[str, Any] = {}
        """JSON data that is saved and loaded with the agent."""
        self.tally = Tally()
        self._collector: Collector | None = None
        self._stored_collector: Tensors = {}
        self._evaluator: Evaluator | None = None
        self._loop: Loop | None = None

    @property
    def policy(self) -> Policy:
        return self.algorithm.policy

    @property
    def num_timesteps(self) -> int:
        return self.algorithm.num_timesteps

    @property
    def goal(self) -> int:
        """The step count that the running `learn` is heading for."""
        return self._loop.end if self._loop else self.num_timesteps

    @property
    def metrics(self) -> Mapping[str, Tensor | float]:
        """What the latest update of the running `learn` gave to log."""
        return self._loop.metrics if self._loop else {}

    def learn(
        self,
        steps: float | None = None,
        *,
        reporters: Iterable[Reporter | str] = (),
        progress: bool = False,
    ) -> Self:
        """Train until the first update at or past `steps` more steps; by default `total_steps`."""
        steps = self.settings.total_steps if steps is None else steps
        if isinstance(steps, str) or not 0 <= steps < 1e18:
            raise UsageError(f"steps must be a number from 0 up, but it is {steps!r}.")
        if self._loop is not None:
            raise UsageError("This agent is already learning.")
        chosen = [registry().reporters[r]() if isinstance(r, str) else r for r in reporters]
        if progress:
            from agentzoo.run.progress import ProgressBar

            chosen.append(ProgressBar())
        self._loop = Loop(self, self.collector, chosen, int(steps))
        try:
            self._loop.run()
        finally:
            self._loop = None
        return self

    def stop(self) -> None:
        """End `learn` at the last whole update. Safe in a reporter, thread or signal handler."""
        if self._collector is not None:
            self._collector.stop.set()

    def log(self, row: Row) -> None:
        """Send a row to the reporters of the running `learn`."""
        if self._loop is not None and self._loop.reporters:
            self.tally.rows += 1
            for reporter in self._loop.reporters:
                reporter.on_log(self, {"steps": self.num_timesteps} | row)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """The env's action for one observation or a batch, and the state to pass next time.

        Only an open-loop policy has a state: its time, which `episode_start` puts back to 0.
        """
        is_batch = self.spaces.observations.is_batch(observation)
        inputs = self.spaces.observations.encode(observation)
        lanes = np.arange(len(inputs))
        keys = lanes if deterministic else self._predict_random.integers(1 << 62, size=len(lanes))
        if self.spaces.observations.clock:
            if state is not None:
                inputs[:, -1] = (
                    state[0] if episode_start is None else np.where(episode_start, 0, state[0])
                )
            state = (inputs[:, -1].astype(np.int64) + 1,)
        self._actor.refresh()
        exploration = (bool(deterministic), 0.0, 0.0, 0.0)
        actions = self.spaces.actions.decode(
            self._actor.act(inputs, lanes, keys, lanes, exploration)
        )
        return actions if is_batch else actions[0], state

    def evaluate(
        self,
        episodes: int = 10,
        *,
        env: "EnvLike | None" = None,
        first_seed: int = 0,
        deterministic: bool = True,
    ) -> Evaluation:
        """Run episodes with the seeds from `first_seed` up, which training never uses."""
        limit = self.settings.max_episode_steps
        if env is not None:
            evaluator = Evaluator(self._matching(EnvSource(env)), self._actor, limit)
            try:
                return evaluator(episodes, first_seed, deterministic)
            finally:
                evaluator.close()
        source = self.collector.source
        if source.fixed_count:
            self.collector.interrupt()
        self._evaluator = self._evaluator or Evaluator(source, self._actor, limit)
        return self._evaluator(episodes, first_seed, deterministic)

    def save(self, path: checkpoint.PathLike) -> None:
        """Write a checkpoint, atomically. In mid-request it holds the state of the last update."""
        if self._loop is not None:
            self._loop.count_episodes()
        if self._collector and (
            wrapper := vec_normalize.wrapper_of(self._collector.source.instance)
        ):
            self.attachments[vec_normalize.ATTACHMENT] = vec_normalize.statistics(wrapper)
        checkpoint.save(self, path)

    def set_env(self, env: "EnvLike | EnvSource") -> None:
        """Go on with another env that has the same spaces."""
        source = self._matching(env if isinstance(env, EnvSource) else EnvSource(env))
        if source.fixed_count not in (None, self.settings.n_envs):
            raise UsageError(
                f"This agent has n_envs={self.settings.n_envs}, but the env holds "
                f"{source.fixed_count}. To change it, save the agent and use load(path, env)."
            )
        env_id = source.id if source.spec else None
        self.close()
        self._collector = Collector(
            source, Actor(self.policy), self.settings, derive_seed(self.seed, "envs")
        )
        if self._stored_collector:
            self._collector.restore(self._stored_collector, same_env=env_id == self.env_id)
        self.env_id, self.env_name = env_id, source.id or type(source.instance.unwrapped).__name__

    def reseed(self, seed: int) -> None:
        """Draw from `seed` from now on, in updates, envs and `predict`. Call `set_env` after it."""
        self.seed, self.collector_state = seed, {}
        self.algorithm.random.generator.manual_seed(derive_seed(seed, "algorithm"))
        vars(self).pop("_predict_random", None)

    def close(self) -> None:
        """Close the envs that the agent made. Envs that were handed to it stay open."""
        if self._evaluator is not None:
            self._evaluator.close()
        if self._collector is not None:
            self._stored_collector = self._collector.state()
            self._collector.close()
        self._collector = self._evaluator = None

    @property
    def collector(self) -> Collector:
        if self._collector is None:
            if self.env_id is None:
                raise UsageError(
                    f"This agent needs its env ({self.env_name}). Pass it: load(path, env)."
                )
            self.set_env(registered_id(self.env_id))
        assert self._collector is not None
        return self._collector

    @property
    def collector_state(self) -> Tensors:
        return self._collector.state() if self._collector else self._stored_collector

    @collector_state.setter
    def collector_state(self, state: Tensors) -> None:
        self.close()
        self._stored_collector = state

    @property
    def random_state(self) -> Tensor:
        before_ask = self._loop.random_before_ask if self._loop else None
        return self.algorithm.random.generator.get_state() if before_ask is None else before_ask

    @functools.cached_property
    def _actor(self) -> Actor:
        """Apart from the collector's, which may hold a population in mid-request."""
        return Actor(self.policy)

    @functools.cached_property
    def _predict_random(self) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, "predict"))

    def _matching(self, source: EnvSource) -> EnvSource:
        for role in ("observations", "actions"):
            ours, theirs = (getattr(spaces, role).space for spaces in (self.spaces, source.spaces))
            if ours != theirs:
                raise UsageError(f"This agent's {role} are {ours}, but the env's are {theirs}.")
        source.spaces.adapt(self.spaces.observations.clock, self.settings.action_bins)
        if vec_normalize.wrapper_of(source.instance) is None:
            source.spaces.observations.preset = self.spaces.observations.preset
        return source
