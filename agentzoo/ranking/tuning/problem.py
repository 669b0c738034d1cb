"""A search as the user states it, and as a worker has checked and completed it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from agentzoo.ranking.records import Outcome
from agentzoo.ranking.running.jobs import Job

Objective = Literal["return", "steps", "seconds"]

MISS = 1e15
"""The least cost of a run that misses the target: more than any number of slow ones."""


@dataclass(frozen=True)
class Aim:
    algorithm: str
    env: str
    objective: Objective
    steps: int | None
    target_return: float | None
    seeds: int
    fixed: dict[str, Any]


class Range(NamedTuple):
    low: float
    high: float
    whole: bool
    log: bool


@dataclass(frozen=True)
class Problem:
    job: Job
    """With the settings that the search starts from."""
    space: dict[str, Range | list[Any]]
    kept: dict[str, Any]
    """The settings that are not the class's defaults: what a config must hold."""
    fingerprint: str


def value_of(outcome: Outcome, job: Job, objective: Objective) -> float | None:
    """One run's return or cost, or None if it failed."""
    final, random, target = outcome.mean_return, outcome.random_return, job.task.reference
    if objective == "return" or final is None or random is None or target is None:
        return final
    if outcome.steps_to_reference:
        return outcome.steps_to_reference if objective == "steps" else outcome.seconds_to_reference
    # A near miss costs less than a wide one, which leads the search towards the target.
    shortfall = max(target - final, 0.0)
    return MISS * (1 + shortfall / (shortfall + abs(target - random) + 1e-9))
