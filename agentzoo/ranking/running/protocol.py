"""One run, by the rules that every entrant follows. docs/leaderboard.md states them."""

import functools
import math
import platform
import sys
import time
import traceback
from contextlib import closing, suppress

from llvmlite import binding

from agentzoo.envs.source import EnvSource, find_spec
from agentzoo.ranking.records import Outcome, Task
from agentzoo.ranking.running.entrants import SB3_NAMES, Entrant, find_entrant, random_policy
from agentzoo.ranking.running.jobs import Job
from agentzoo.ranking.running.process import beat
from agentzoo.ranking.running.scoring import Scorer
from agentzoo.run.startup import import_everything
from agentzoo.stopwatch import COMPILING
from agentzoo.system import package_versions

CURVE_EPISODES = 5
_FIRST_CURVE_SEED, _CURVE_SEEDS = 1 << 22, 1 << 22
_RANDOM_RETURNS: dict[tuple[Task, range], float] = {}
_import_once = functools.cache(import_everything)


def perform(job: Job) -> Outcome:
    """An algorithm or env that this machine lacks raises; any other error is the run's failure."""
    find_spec(job.env)
    entrant = find_entrant(job.algorithm)
    try:
        _import_once(job.env)
        beat()
        with closing(EnvSource(job.env)) as source, closing(Scorer(source)) as scorer:
            outcome = _Referee(job, entrant, scorer).oversee()
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {str(error)[:500]} (in {place.name}, line {place.lineno})"
        outcome = Outcome(status="failed", error=cause)
    outcome.versions = dict(package_versions())
    if job.algorithm in SB3_NAMES and entrant.code is None:
        outcome.versions["stable-baselines3"] = sys.modules["stable_baselines3"].__version__
    outcome.hardware = f"{platform.system()} {platform.machine()}, {binding.get_host_cpu_name()}"
    return outcome


class _Finished(BaseException):
    """Not an `Exception`, which an entrant might catch."""


class _Referee:
    """Scores the policy just before an update would take it past a checkpoint's steps."""

    def __init__(self, job: Job, entrant: Entrant, scorer: Scorer) -> None:
        self.job, self.entrant, self.scorer = job, entrant, scorer
        self.outcome = Outcome(status="ok")
        self._checkpoints = job.task.checkpoint_steps()
        self._seeds = range(
            job.first_evaluation_seed, job.first_evaluation_seed + job.task.episodes
        )
        self._steps, self._seconds = 0, 0.0
        self._glance: float | None = None
        self._score: float | None = None
        self._start = _now()

    def oversee(self) -> Outcome:
        with suppress(_Finished):
            self.entrant.train(self.job, self.scorer.source, self)
            self.before_update(math.inf)
        if (key := (self.job.task, self._seeds)) not in _RANDOM_RETURNS:
            policy = random_policy(self.scorer.source.spaces, seed=0)
            _RANDOM_RETURNS[key] = self.scorer.mean_return(policy, self._seeds)
        self.outcome.random_return = _RANDOM_RETURNS[key]
        return self.outcome

    def after_update(self, steps: int) -> None:
        self._steps, self._seconds = steps, _now() - self._start
        self._glance = self._score = None

    def before_update(self, steps: float) -> None:
        beat()
        while steps > self._checkpoints[len(self.outcome.curve)]:
            paused = _now()
            self._checkpoint(len(self.outcome.curve))
            self._start += _now() - paused

    def _checkpoint(self, number: int) -> None:
        outcome, reference = self.outcome, self.job.task.reference
        is_last = number == len(self._checkpoints) - 1
        value = self._full_score() if is_last else self._quick_score(number)
        outcome.curve.append(float(f"{value:.6g}"))
        # A few lucky episodes are not enough: the full evaluation must agree.
        promising = reference is not None and not outcome.steps_to_reference and value >= reference
        if promising and reference is not None and self._full_score() >= reference:
            outcome.steps_to_reference = self._checkpoints[number]
            outcome.seconds_to_reference = max(round(self._seconds, 6), 1e-6)
        if is_last or (outcome.steps_to_reference and self.job.stop_at_reference):
            outcome.mean_return = self._full_score()
            outcome.steps, outcome.seconds = self._steps, round(self._seconds, 6)
            raise _Finished

    def _quick_score(self, number: int) -> float:
        """On episodes of this run's own, so that their luck averages out over the seeds."""
        if self._glance is None:
            offset = (self.job.seed * len(self._checkpoints) + number) * CURVE_EPISODES
            first = _FIRST_CURVE_SEED + offset % _CURVE_SEEDS
            seeds = range(first, first + min(CURVE_EPISODES, len(self._seeds)))
            self._glance = self.scorer.mean_return(self.entrant.predict, seeds)
        return self._glance

    def _full_score(self) -> float:
        if self._score is None:
            self._score = self.scorer.mean_return(self.entrant.predict, self._seeds)
        return self._score


def _now() -> float:
    """A clock that stands still during compilation, which only a worker's first run would pay."""
    return time.perf_counter() - COMPILING.seconds
