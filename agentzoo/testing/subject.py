"""The algorithm under test, and the ways in which the checks train it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from agentzoo.core.algorithm import Algorithm
from agentzoo.run.agent import Agent
from agentzoo.run.making import make
from agentzoo.testing.probes import Probe

STEPS = 200_000
# A method that updates at every step gets fewer steps, so that a failure comes soon for all.
_STEPS_PER_UPDATE = 25
_PLENTY_OF_STEPS = 4000
_GRADED_EPISODES, _PASSES_IN_A_ROW = 40, 3


class ConformanceError(AssertionError):
    """An algorithm failed a check. The message says what is probably wrong."""


class NotApplicableError(Exception):
    """The check asks for something that this kind of algorithm does not promise."""


@dataclass(frozen=True)
class Subject:
    kind: type[Algorithm[Any]]
    settings: dict[str, Any]
    seed: int
    steps: int

    def make(self, probe: Callable[[], Probe]) -> Agent:
        gamma = probe().gamma
        needed: dict[str, Any] = {} if gamma is None else {"gamma": gamma}
        settings: dict[str, Any] = {"compile": False, "threads": 1} | self.settings | needed
        return make(self.kind, probe, seed=self.seed, **settings)

    def has_budget(self, agent: Agent) -> bool:
        used = max(agent.num_timesteps, agent.algorithm.num_updates * _STEPS_PER_UPDATE)
        return used < self.steps

    def change_policy(self, agent: Agent, times: int) -> Agent:
        """Train until that many updates have changed the weights; fewer, if they take long."""
        changes, plenty = 0, agent.num_timesteps + _PLENTY_OF_STEPS
        while changes < (2 if agent.num_timesteps >= plenty else times):
            if not self.has_budget(agent):
                raise ConformanceError(
                    "The weights stopped changing, or never did. Does tell update self.policy?"
                )
            changes += update_once(agent)
        return agent

    def must_learn(self, probe: Callable[[], Probe], task: str, diagnosis: str) -> None:
        agent, examiner = self.make(probe), probe()
        first, passes, grade = agent.policy.vector(), 0, 0.0
        warm_up = 0
        while passes < _PASSES_IN_A_ROW:
            if not self.has_budget(agent):
                raise ConformanceError(
                    f"With {agent.spaces.actions.space} actions, it did not learn {task}: after "
                    f"{agent.num_timesteps:,} steps it scores {grade:.2f} of 1, and "
                    f"{examiner.pass_mark} passes. {diagnosis}"
                )
            if torch.equal(first, agent.policy.vector()):
                warm_up = agent.num_timesteps
            grade = _grade(agent.learn(max(50, (agent.num_timesteps - warm_up) // 6)), examiner)
            passes = passes + 1 if grade >= examiner.pass_mark else 0


def update_once(agent: Agent) -> bool:
    """Say whether the update changed the policy's weights."""
    before = agent.policy.vector()
    return not torch.equal(before, agent.learn(1).policy.vector())


def _grade(agent: Agent, probe: Probe) -> float:
    grades = []
    for seed in range(_GRADED_EPISODES):
        action, _ = agent.predict(probe.reset(seed=seed)[0], deterministic=not probe.sampled)
        if not probe.action_space.contains(action):
            raise ConformanceError(f"The action {action!r} lies outside {probe.action_space}.")
        grades.append(probe.grade(action))
    return float(np.mean(grades))
