"""Scores a policy on the env itself, never on a stand-in."""

import logging
import numbers
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from agentzoo.core.collecting.harvest import NO_LIMIT
from agentzoo.core.collecting.stepped import SteppedRunner
from agentzoo.data.requests import Episodes
from agentzoo.data.spaces import Array
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError
from agentzoo.native.actor import Actor
from agentzoo.native.keys import EVALUATION_SEEDS
from agentzoo.native.ledger import RETURN, new_ledger
from agentzoo.run.vec_normalize import wrapper_of

_log = logging.getLogger("agentzoo")

EVALUATION_CAP = 10_000
"""Where evaluation cuts an episode, if neither the env nor `max_episode_steps` states a limit."""
_LANES = 10


@dataclass(frozen=True)
class Evaluation:
    returns: Array
    """Undiscounted, in the order of the episodes' seeds."""
    lengths: Array
    cut: int
    """How many episodes were stopped by the cap."""

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def std(self) -> float:
        return float(self.returns.std())


class Evaluator:
    """Keeps its envs open between calls."""

    def __init__(self, source: EnvSource, actor: Actor, max_episode_steps: int | None) -> None:
        self.cap = NO_LIMIT if source.time_limit else max_episode_steps or EVALUATION_CAP
        self.runner = SteppedRunner(source.open(_LANES, workers=1), actor, 1.0, threading.Event())
        self._vec_normalize = wrapper_of(source.instance)

    def __call__(self, episodes: int, first_seed: int, deterministic: bool) -> Evaluation:
        whole = isinstance(episodes, numbers.Integral) and isinstance(first_seed, numbers.Integral)
        if not whole or episodes < 1 or first_seed < 0 or first_seed + episodes > EVALUATION_SEEDS:
            raise UsageError(
                "Evaluation needs a whole number of episodes from 1 up, "
                f"and seeds from 0 to {EVALUATION_SEEDS - 1:,}."
            )
        ledger = new_ledger(np.arange(first_seed, first_seed + episodes))
        self.runner.actor.refresh()
        request = Episodes(episodes, deterministic=bool(deterministic), record=False)
        with _frozen(self._vec_normalize):
            self.runner.episodes(request, ledger, self.cap, None)
        cut = int((ledger.times >= self.cap).sum())
        if cut and self.cap == EVALUATION_CAP:
            _log.warning(
                "%s of %s evaluation episodes were cut after %s steps. "
                "Set max_episode_steps to change that.",
                cut,
                episodes,
                f"{self.cap:,}",
            )
        return Evaluation(ledger.totals[:, RETURN].copy(), ledger.times, cut)

    def close(self) -> None:
        self.runner.lanes.close()


@contextmanager
def _frozen(vec_normalize: Any) -> Iterator[None]:
    """A `VecNormalize` must not learn from evaluation, or rescale the rewards that are reported."""
    if vec_normalize is None:
        yield
        return
    before = vec_normalize.training, vec_normalize.norm_reward
    vec_normalize.training = vec_normalize.norm_reward = False
    try:
        yield
    finally:
        vec_normalize.training, vec_normalize.norm_reward = before
