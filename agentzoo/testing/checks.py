"""Each check, and what it says when it fails."""

import dataclasses
import io
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.registry import register, registry
from agentzoo.core.validation import Layer, validate
from agentzoo.data.requests import Steps
from agentzoo.data.spaces import Space
from agentzoo.errors import UsageError, suggest
from agentzoo.run.agent import Agent
from agentzoo.run.making import load
from agentzoo.testing import probes
from agentzoo.testing.subject import (
    STEPS,
    ConformanceError,
    NotApplicableError,
    Subject,
    update_once,
)

# A box of every awkward kind at once: off centre, of widths 2 to 200, float64, and not a vector.
_BOX = Box(np.array([[10.0, -1], [-100, 0]]), np.array([[20.0, 1], [100, 2]]), dtype=np.float64)
_AIMS: dict[str, list[tuple[Space, Any]]] = {
    "continuous": [(_BOX, [[17, -0.5], [50, 0.5]])],
    "discrete": [
        (Discrete(3, start=-1), 0),
        (MultiDiscrete([3, 2], start=[1, -1]), [3, -1]),
        (MultiBinary(3), [1, 0, 1]),
    ],
}
_CHANGES = 8


def _both_ways(subject: Subject, probe: type[probes.Probe], task: str, diagnosis: str) -> None:
    for kind in subject.kind.actions:
        for side in (1, -1):
            subject.must_learn(partial(probe, kind, side), task, diagnosis)


def _reward(subject: Subject) -> None:
    _both_ways(
        subject,
        probes.Reward,
        "to take the action that pays",
        "A score near 0 means a wrong sign: optimisers minimise, and returns are to be maximised. "
        "Otherwise the update may not reach self.policy, or may not explore.",
    )


def _observations(subject: Subject) -> None:
    for kind in subject.kind.actions:
        subject.must_learn(
            partial(probes.Cue, kind, 1),
            "to follow a cue in its observation",
            "Are observations paired with the actions and rewards of other rows?",
        )


def _actions(subject: Subject) -> None:
    for kind in subject.kind.actions:
        for space, best in _AIMS[kind]:
            subject.must_learn(
                partial(probes.Aim, space, best),
                f"that the best action is {best}",
                "A rollout's actions are in the policy's units (-1 to 1, or an index from 0), and "
                "may have several entries. Are they scaled again, or is only one entry used?",
            )


def _credit(subject: Subject) -> None:
    _both_ways(
        subject,
        probes.Credit,
        "an action whose reward comes two steps later",
        "Is each action credited with its own step's reward alone, or are returns summed in the "
        "wrong direction?",
    )


def _discounting(subject: Subject) -> None:
    diagnosis = "Is settings.gamma ignored? rollout.returns is discounted; episode_returns is not."
    # A critic is short-sighted at first, whatever its gamma, and so could be right for a while.
    hasty, patient = (
        subject.make(partial(probe, subject.kind.actions[0], 1))
        for probe in (probes.Discounting, probes.Patience)
    )
    changes = 0
    while _same_policy(hasty, patient) and subject.has_budget(hasty):
        if changes == _CHANGES:
            raise ConformanceError(f"Gammas of 0.3 and 0.9 give the same weights. {diagnosis}")
        changes += update_once(hasty)
        update_once(patient)
    _both_ways(
        subject,
        probes.Discounting,
        "that at gamma 0.3, 10 now beats 20 in two steps",
        diagnosis,
    )


def _truncation(subject: Subject) -> None:
    agent = subject.make(partial(probes.Truncation, subject.kind.actions[0], 1))
    if not isinstance(agent.algorithm.ask(), Steps):
        raise NotApplicableError("It learns from whole episodes, which need no bootstrap.")
    _both_ways(
        subject,
        probes.Truncation,
        "that a time limit is not an ending",
        "Add the next observation's value wherever rollout.terminated is 0, even if the episode "
        "was truncated, and nowhere else.",
    )


def _varied(subject: Subject) -> Iterator[Callable[[], probes.Probe]]:
    return (partial(probes.Varied, kind, 1) for kind in subject.kind.actions)


def _seeding(subject: Subject) -> None:
    for probe in _varied(subject):
        before = _global_generators()
        first = subject.change_policy(subject.make(probe), _CHANGES)
        if used := [name for name, state in _global_generators().items() if state != before[name]]:
            raise ConformanceError(
                f"It draws from the global generator of {' and '.join(used)}, so a seed does not "
                "fix its results. Draw from self.random."
            )
        if not _same_policy(first, subject.make(probe).learn(first.num_timesteps)):
            raise ConformanceError(
                "Two runs with one seed differ. Does it make a generator without a seed, read a "
                "clock, or keep state on its class or in its module?"
            )
        other = dataclasses.replace(subject, seed=subject.seed + 1).make(probe)
        if _same_policy(first, other.learn(first.num_timesteps)):
            raise ConformanceError("Two seeds give the same weights. Is any experience used?")


def _saving(subject: Subject) -> None:
    observations = np.linspace(-1, 1, 41, dtype=np.float32)[:, None]
    for probe in _varied(subject):
        agent = subject.change_policy(subject.make(probe), _CHANGES)
        loaded = _saved_and_loaded(subject, agent, probe)
        actions = [each.predict(observations)[0] for each in (agent, loaded)]
        if not (_same_policy(agent, loaded) and np.array_equal(*actions)):
            raise ConformanceError(
                "The loaded policy acts differently. Does its network keep something outside its "
                "parameters and buffers?"
            )


def _resume(subject: Subject) -> None:
    for probe in _varied(subject):
        agent = subject.change_policy(subject.make(probe), _CHANGES - 1)
        loaded = _saved_and_loaded(subject, agent, probe)
        subject.change_policy(agent, _CHANGES)
        if not _same_policy(agent, loaded.learn(agent.num_timesteps - loaded.num_timesteps)):
            raise ConformanceError(
                "A resumed run differs from an unbroken one, so some state is not in the "
                "checkpoint. Keep it in attributes that setup makes, not in a closure, an "
                "iterator, a global or a non-persistent buffer."
            )


def _saved_and_loaded(subject: Subject, agent: Agent, probe: Callable[[], probes.Probe]) -> Agent:
    file = io.BytesIO()
    agent.save(file)
    return load(file, probe, **subject.settings)


def _same_policy(first: Agent, second: Agent) -> bool:
    ours, theirs = first.policy.state_dict(), second.policy.state_dict()
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def _global_generators() -> dict[str, bytes]:
    states = {
        "torch": torch.get_rng_state().numpy(),
        "NumPy": np.random.get_state(),
        "random": random.getstate(),
    }
    return {name: pickle.dumps(state) for name, state in states.items()}


_CHECKS: dict[str, Callable[[Subject], None]] = {
    "seeding": _seeding,
    "saving": _saving,
    "resume": _resume,
    "reward": _reward,
    "observations": _observations,
    "actions": _actions,
    "credit": _credit,
    "discounting": _discounting,
    "truncation": _truncation,
}
CHECKS = tuple(_CHECKS)
"""The name of each check, the most basic first."""


class Result(NamedTuple):
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
    error: Exception | None = None
    """What the algorithm raised, if that is how it failed."""


def run_checks(
    algorithm: str | type[Algorithm[Any]],
    *names: str,
    seed: int = 0,
    steps: int = STEPS,
    **settings: Any,
) -> Iterator[Result]:
    """Run the named checks, or all. `steps` is the most that one probe may take."""
    kind = registry().algorithms[algorithm] if isinstance(algorithm, str) else register(algorithm)
    subject = Subject(kind, settings, seed, steps)
    _refuse_mistakes(subject, names)
    for name in names or CHECKS:
        try:
            _CHECKS[name](subject)
        except NotApplicableError as reason:
            yield Result(name, "skipped", str(reason))
        except ConformanceError as error:
            yield Result(name, "failed", str(error))
        except Exception as error:
            yield Result(name, "failed", f"It raised {type(error).__name__}: {error}", error)
        else:
            yield Result(name, "passed")


def check(algorithm: str | type[Algorithm[Any]], *names: str, **options: Any) -> None:
    """Like `run_checks`, but raise `ConformanceError` at the first failure."""
    __tracebackhide__ = True
    for result in run_checks(algorithm, *names, **options):
        if result.status == "failed":
            raise ConformanceError(f"{result.check}: {result.message}") from result.error


def _refuse_mistakes(subject: Subject, names: Sequence[str]) -> None:
    """The caller's mistakes are not the algorithm's failures."""
    for name in names:
        if name not in CHECKS:
            raise UsageError(f"There is no check {name!r}. {suggest(name, CHECKS)}")
    validate(subject.kind.settings_class, subject.kind.name, [Layer(subject.settings)])
