"""Each kind of entrant, behind the one interface that the protocol sees."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from gymnasium.vector.utils import batch_space

from agentzoo.core.registry import registry
from agentzoo.core.reporter import Reporter
from agentzoo.core.validation import Layer, validate
from agentzoo.data.random import derive_seed
from agentzoo.data.rollout import Rollout
from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError
from agentzoo.ranking.running.jobs import Job
from agentzoo.run import configs
from agentzoo.run.agent import Agent
from agentzoo.run.making import make

Predict = Callable[[Any, Any, Array], tuple[Any, Any]]
"""A batch of observations, the state and the episodes' starts, to actions and the next state."""

RANDOM = "random"
SB3_NAMES = ("sb3-a2c", "sb3-ppo", "sb3-ddpg", "sb3-td3", "sb3-sac", "sb3-dqn")


class Referee(Protocol):
    def before_update(self, steps: int) -> None:
        """The policy is about to learn from experience that brings its steps to this count."""

    def after_update(self, steps: int) -> None:
        """Now it has."""


class Entrant(ABC):
    predict: Predict
    """The policy as it stands. `train` sets this before it first calls the referee."""

    def __init__(self, algorithm: str) -> None:
        self.algorithm = algorithm

    @property
    def code(self) -> type | None:
        """The class whose code decides the results."""
        return None

    def supports(self, spaces: Spaces, settings: dict[str, Any]) -> bool:
        return True

    @abstractmethod
    def resolve(self, source: EnvSource, given: list[Layer], budget: int) -> dict[str, Any]:
        """Every setting of a run, or a `UsageError`."""

    @abstractmethod
    def train(self, job: Job, source: EnvSource, referee: Referee) -> None: ...


def find_entrant(algorithm: str) -> Entrant:
    """A plugin keeps its name, even one that a baseline has."""
    name = algorithm.casefold()
    if name in registry().algorithms.offers or name not in (RANDOM, *SB3_NAMES):
        return ZooEntrant(name)
    if name in SB3_NAMES:
        from agentzoo.ranking.running.sb3_entrant import SB3Entrant

        return SB3Entrant(name)
    return RandomEntrant(name)


class ZooEntrant(Entrant):
    def __init__(self, algorithm: str) -> None:
        super().__init__(algorithm)
        self.kind = registry().algorithms[algorithm]

    @property
    def code(self) -> type:
        return self.kind

    def supports(self, spaces: Spaces, settings: dict[str, Any]) -> bool:
        return ("discrete" if settings["action_bins"] else spaces.actions.kind) in self.kind.actions

    def resolve(self, source: EnvSource, given: list[Layer], budget: int) -> dict[str, Any]:
        # One core for each run, so that runs side by side do not slow each other.
        fixed = Layer({"total_steps": budget, "threads": 1, "torch_threads": 1})
        layers = [*configs.zoo_layers(self.algorithm, source), *given, fixed]
        settings = validate(self.kind.settings_class, self.algorithm, layers).as_given()
        for role, known in (("policy", registry().policies), ("critic", registry().critics)):
            if isinstance(settings.get(role), str):
                known[settings[role]]
        return settings

    def train(self, job: Job, source: EnvSource, referee: Referee) -> None:
        agent = make(self.kind, job.env, seed=job.seed, device="cpu", **job.settings)
        self.predict = agent.predict
        try:
            agent.learn(reporters=[_Relay(referee)])
        finally:
            agent.close()


class _Relay(Reporter):
    def __init__(self, referee: Referee) -> None:
        self.referee = referee

    def on_start(self, agent: Agent) -> None:
        self.referee.after_update(0)

    def on_rollout(self, agent: Agent, rollout: Rollout) -> None:
        self.referee.before_update(agent.num_timesteps + rollout.steps)

    def on_update(self, agent: Agent) -> None:
        self.referee.after_update(agent.num_timesteps)


class RandomEntrant(Entrant):
    def resolve(self, source: EnvSource, given: list[Layer], budget: int) -> dict[str, Any]:
        if any(layer.values for layer in given):
            raise UsageError(f"{RANDOM} has no settings.")
        return {}

    def train(self, job: Job, source: EnvSource, referee: Referee) -> None:
        self.predict = random_policy(source.spaces, derive_seed(job.seed, RANDOM))
        referee.after_update(0)


def random_policy(spaces: Spaces, seed: int) -> Predict:
    seeds = np.random.default_rng(seed)

    def predict(observations: Any, batch: Any, starts: Array) -> tuple[Any, Any]:
        if batch is None:
            batch = batch_space(spaces.actions.space, len(starts))
            batch.seed(int(seeds.integers(1 << 62)))
        return batch.sample(), batch

    return predict
