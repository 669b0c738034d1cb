"""Draws many gradient estimates from an algorithm, and compares them with the exact gradient."""

import copy
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.families.off_policy import OffPolicy
from agentzoo.core.registry import registry
from agentzoo.core.validation import Layer, validate
from agentzoo.data.requests import Episodes, Request, Steps
from agentzoo.data.rollout import Rollout
from agentzoo.data.spaces import Array
from agentzoo.envs.own import LQR, FiniteMDP
from agentzoo.envs.source import EnvLike, EnvSource
from agentzoo.errors import NonFiniteError, UsageError
from agentzoo.lab.exact import solve
from agentzoo.models.critics import Critic
from agentzoo.models.lookup import OpenLoop
from agentzoo.run.agent import Agent
from agentzoo.run.isolation import torch_threads
from agentzoo.run.making import check_actions

Against = Literal["auto", "vanilla", "natural"]

# Each algorithm gets those of these that it has. The last four undo choices that help learning,
# but with which an estimate is no longer the gradient.
_DEFAULTS = {
    "gamma": 0.9,
    "policy": "linear",
    "compile": False,
    "discounted_gradient": True,
    "normalize_advantage": False,
    "use_ranks": False,
    "sigma": 0.01,
}
# Episodes are cut where the discount has fallen to this.
_TAIL = 1e-4
_LARGEST_GAMMA = 0.9999
_MOST_STEPS = 10**11


@dataclass(frozen=True)
class Measurement:
    """Each array but `exact` has an entry for each number of episodes."""

    algorithm: str
    against: Literal["vanilla", "natural"]
    source: Literal["estimate", "tell"]
    """With `tell`, an estimate is a step, scaled so that the mean has the length of `exact`."""
    exact: Array
    episodes: Array
    estimates: Array
    """`[sizes, repeats, policy size]`."""

    @property
    def bias(self) -> Array:
        """The length of the mean estimate's error, over that of the exact gradient."""
        errors: Array = np.linalg.norm(self.estimates.mean(1) - self.exact, axis=1)
        return errors / math.hypot(*self.exact)

    @property
    def variance(self) -> Array:
        """The sum of the components' variances, over the exact gradient's squared length."""
        variances: Array = self.estimates.var(1, ddof=1).sum(1) / (self.exact @ self.exact)
        return variances

    @property
    def noise(self) -> Array:
        """The `bias` that an unbiased estimator would typically show with this many repeats."""
        noise: Array = np.sqrt(self.variance / self.estimates.shape[1])
        return noise

    @property
    def angle(self) -> Array:
        """The mean angle between an estimate and the exact gradient, in degrees."""
        lengths = np.linalg.norm(self.estimates, axis=2) * math.hypot(*self.exact)
        cosines = self.estimates @ self.exact / lengths.clip(min=1e-300)
        angles: Array = np.degrees(np.arccos(cosines.clip(-1, 1))).mean(1)
        return angles


def measure_gradient(
    algorithm: str | type[Algorithm[Any]],
    env: EnvLike = "agentzoo/LQR-v0",
    *,
    episodes: Sequence[int] = (16, 64, 256),
    repeats: int = 30,
    weights: ArrayLike | None = None,
    against: Against = "auto",
    critic_updates: int = 300,
    seed: int = 0,
    **settings: Any,
) -> Measurement:
    """`repeats` estimates for each number of `episodes`, all at one policy.

    `env` is an LQR or a finite MDP of agentzoo's. `weights` are in the order of `policy.vector()`,
    and by default the first ones. A critic is first trained for `critic_updates` updates.
    """
    kind = registry().algorithms[algorithm] if isinstance(algorithm, str) else algorithm
    whole = all(isinstance(n, int | np.integer) for n in (*episodes, repeats, seed, critic_updates))
    if not whole or min(episodes, default=0) < 1 or repeats < 2 or min(seed, critic_updates) < 0:
        raise UsageError(
            "The lab needs whole numbers: episodes from 1 up, repeats from 2 up, and seed and "
            "critic_updates from 0 up."
        )
    if against not in ("auto", "vanilla", "natural"):
        raise UsageError(f"against is auto, vanilla or natural, but it is {against!r}.")
    if issubclass(kind, OffPolicy):
        raise UsageError(
            f"{kind.name} learns from its replay buffer, so no gradient belongs to one batch."
        )
    natural = against == "natural" or (against == "auto" and getattr(kind, "natural", False))
    task = _task_of(env)
    agent = _make(kind, task, seed, settings)
    if sum(episodes) * repeats * _horizon(agent.settings.gamma) > _MOST_STEPS:
        raise UsageError(f"That would take over {_MOST_STEPS:,} steps. Lower episodes or repeats.")
    with torch_threads(agent.settings.torch_threads):
        if weights is not None:
            agent.policy.set_vector(_checked(weights, agent.policy.size))
        solution = solve(task, agent.settings.gamma, agent.policy)
        exact = solution.natural_gradient if natural else solution.gradient
        if np.abs(solution.gradient).max() <= 1e-12 * abs(solution.value):
            raise UsageError("The exact gradient is 0 here, so no error is relative to it.")
        agent.collector.actor.refresh()
        _train_critics(agent, critic_updates)
        own = _clone(agent.algorithm).ask()
        # Episodes that have weights or seeds of their own come only in whole batches.
        fixed = isinstance(own, Episodes) and not (own.parameters is None and own.seeds is None)
        unit = own.count if fixed else 1
        sizes = sorted({max(round(count / unit), 1) * unit for count in episodes})

        def draw(size: int) -> Array:
            if not fixed:
                return _estimate(agent, size)
            mean: Array = np.mean([_estimate(agent, None) for _ in range(size // unit)], 0)
            return mean

        estimates = np.array([[draw(size) for _ in range(repeats)] for size in sizes])
    agent.close()
    if not np.isfinite(estimates).all():
        raise NonFiniteError(f"An estimate of {kind.name} is NaN or infinite")
    if natural:
        estimates = solution.without_flat_parts(estimates)
    stated = kind.estimate is not Algorithm.estimate
    if not stated:
        lengths = np.linalg.norm(estimates.mean(1, keepdims=True), axis=2, keepdims=True)
        estimates *= math.hypot(*exact) / np.where(lengths > 0, lengths, 1)
    return Measurement(
        kind.name,
        "natural" if natural else "vanilla",
        "estimate" if stated else "tell",
        exact,
        np.array(sizes),
        estimates,
    )


def _task_of(env: EnvLike) -> FiniteMDP | LQR:
    source = EnvSource(env)
    task = source.instance.unwrapped
    source.close()
    if type(task) is not FiniteMDP and type(task) is not LQR:
        raise UsageError(
            "The exact gradient is known only for agentzoo/LQR-v0, agentzoo/TwoState-v0 and "
            f"agentzoo/FiniteMDP-v0, but the env is {source.id or type(task).__name__}."
        )
    return task


def _horizon(gamma: float) -> int:
    return math.ceil(math.log(_TAIL) / math.log(max(gamma, _TAIL)))


def _make(
    kind: type[Algorithm[Any]], task: FiniteMDP | LQR, seed: int, given: dict[str, Any]
) -> Agent:
    """Without the zoo's settings, which are tuned for learning, and without the env's wrappers."""
    fields = kind.settings_class.model_fields
    defaults = {name: value for name, value in _DEFAULTS.items() if name in fields}
    settings = validate(kind.settings_class, kind.name, [Layer(defaults), Layer(given)])
    if settings.gamma > _LARGEST_GAMMA:
        raise UsageError(f"The lab's horizon is endless, so gamma is at most {_LARGEST_GAMMA}.")
    builder = registry().policies[settings.policy] if isinstance(settings.policy, str) else None
    if isinstance(builder, type) and issubclass(builder, OpenLoop):
        raise UsageError("The exact gradient of an open-loop policy is not known.")
    # One env takes the steps of them all.
    fitted = {"n_envs": 1}
    if name := settings.per_env_steps:
        fitted[name] = getattr(settings, name) * settings.n_envs
    spec = gym.envs.registration.EnvSpec(
        "agentzoo/Lab-v0",
        lambda: copy.deepcopy(task),  # type: ignore[arg-type]
        max_episode_steps=_horizon(settings.gamma),
    )
    source = EnvSource(gym.make(spec, disable_env_checker=True))
    source.spaces.adapt(False, settings.action_bins)
    check_actions(kind, source.spaces)
    agent = Agent(
        kind, settings.model_copy(update=fitted), source.spaces, seed, torch.device("cpu")
    )
    agent.set_env(source)
    return agent


def _checked(weights: ArrayLike, size: int) -> Tensor:
    vector = torch.as_tensor(np.asarray(weights, np.float32)).flatten()
    if len(vector) != size or not vector.isfinite().all():
        raise UsageError(f"weights needs {size} finite numbers for this policy.")
    return vector


def _clone(algorithm: Algorithm[Any]) -> Algorithm[Any]:
    """It shares the generator, so that each clone draws new numbers."""
    shared = (algorithm.random, algorithm.spaces, algorithm.settings)
    return copy.deepcopy(algorithm, {id(part): part for part in shared})


def _collect(agent: Agent, clone: Algorithm[Any], request: Request) -> Rollout:
    rollout, _ = agent.collector.collect(request)
    clone.num_timesteps += rollout.steps
    return rollout


def _train_critics(agent: Agent, updates: int) -> None:
    """By the algorithm's own updates, with the policy put back after each."""
    critics = {n: m for n, m in agent.algorithm.named_modules() if isinstance(m, Critic)}
    clone, weights = _clone(agent.algorithm), agent.policy.vector()
    for _ in range(updates if critics else 0):
        before = [p.clone() for name in critics for p in clone.get_submodule(name).parameters()]
        clone.tell(_collect(agent, clone, clone.ask()))
        clone.num_updates += 1
        clone.policy.set_vector(weights)
        after = [p for name in critics for p in clone.get_submodule(name).parameters()]
        if all(map(torch.equal, before, after)):
            break  # It is fitted afresh within each estimate.
    for name, critic in critics.items():
        critic.load_state_dict(clone.get_submodule(name).state_dict())


def _estimate(agent: Agent, episodes: int | None) -> Array:
    """From a copy of the algorithm, so that no estimate learns from the ones before."""
    clone = _clone(agent.algorithm)
    request = clone.ask()
    if isinstance(request, Steps):
        assert episodes is not None
        request = Episodes(
            episodes,
            deterministic=request.deterministic,
            epsilon=request.epsilon,
            temperature=request.temperature,
            noise_std=request.noise_std,
        )
    elif episodes is not None:
        request = dataclasses.replace(request, count=episodes)
    rollout = _collect(agent, clone, request)
    if type(clone).estimate is not Algorithm.estimate:
        return clone.estimate(rollout).double().numpy(force=True)
    clone.tell(rollout)
    return (clone.policy.vector().double() - agent.policy.vector()).numpy(force=True)
