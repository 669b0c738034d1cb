"""Whatever a user passes as `env`: an id, a function, an env or a vector env."""

import importlib
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, VectorEnv

from agentzoo.data.spaces import Spaces
from agentzoo.envs.lanes import Env, Lanes, LocalLanes
from agentzoo.envs.own import LQR, FiniteMDP, Joint
from agentzoo.envs.vector import GymnasiumLanes, VecEnvLanes
from agentzoo.envs.workers import WorkerLanes
from agentzoo.errors import UsageError, suggest
from agentzoo.native.tasks import TASKS
from agentzoo.native.worlds import World

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

EnvLike: TypeAlias = "str | Callable[[], Env] | Env | VectorEnv[Any, Any, Any] | VecEnv"

_HARMLESS_WRAPPERS = (
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
)
_EXTRAS = {"gymnasium.envs.mujoco": "mujoco", "gymnasium.envs.box2d": "box2d"}


class EnvSource:
    """Knows an env's spaces, and opens it for the collector."""

    def __init__(self, env: EnvLike) -> None:
        self.spec: EnvSpec | None = None
        """Set if the env was named by its id. Only then may a faster back end stand in for it."""
        self.fixed_count: int | None = None
        """How many envs there are, if the user has made them."""
        self.factory: Callable[[], Env] | None = None
        if isinstance(env, str):
            self.spec = spec = find_spec(env)
            self.factory = lambda: make_env(spec)
        elif callable(env) and not isinstance(env, gym.Env):
            self.factory = env
        self.instance: Any = self.factory() if self.factory else env
        self._spare = self.factory is not None

        first: Any = self.instance
        if isinstance(first, VectorEnv):
            self.spaces = Spaces(first.single_observation_space, first.single_action_space)
        elif isinstance(first, gym.Env) or _is_vec_env(first):
            self.spaces = Spaces(first.observation_space, first.action_space)
        else:
            raise UsageError(
                "env must be a Gymnasium id, a function that makes an env, an env, a Gymnasium "
                f"vector env or an SB3 VecEnv, but it is a {type(first).__name__}."
            )
        self.is_vector = isinstance(first, VectorEnv) or _is_vec_env(first)
        if self.is_vector or self.factory is None:
            self.factory, self.fixed_count = None, first.num_envs if self.is_vector else 1
        known = self.spec or _spec_of(first)
        self.id: str | None = known.id if known else _id_in_workers(first)
        self.time_limit: int | None = known.max_episode_steps if known else None

    def compiled_world(self) -> World | None:
        """The compiled task that does exactly what this env does, if there is one."""
        if self.is_vector or self.time_limit is None:
            return None
        spec, env = self.spec, self.instance
        while type(env) in _HARMLESS_WRAPPERS:
            env = env.env
        if type(env) in (FiniteMDP, LQR, Joint):
            # A function might give other constants at each call.
            if spec is not None or self.fixed_count:
                return World(env.dynamics, env.constants, len(env.state), env.noise_size)
        elif spec is not None and (task := TASKS.get(spec.id)):
            configured = spec.kwargs or spec.additional_wrappers
            if spec.entry_point == task.entry_point and not configured:
                return World(task, np.zeros(0), len(task.start_low), 0)
        return None

    def open(self, count: int, workers: int) -> Lanes:
        """The env as it is, with no stand-in. `count` applies unless the user has fixed it."""
        if isinstance(self.instance, VectorEnv):
            return GymnasiumLanes(self.spaces, self.instance)
        if self.is_vector:
            return VecEnvLanes(self.spaces, self.instance)
        if self.factory is None:
            return LocalLanes(self.spaces, [self.instance], owned=False)
        envs = [self.instance] if self._spare else []
        envs += [self.factory() for _ in range(count - len(envs))]
        self._spare = False
        if len({id(env.unwrapped) for env in envs}) < count:
            raise UsageError(
                "The function given as env returns the same env at each call. "
                "Make a new env in it, or pass the env itself."
            )
        return WorkerLanes(self.spaces, envs, workers)

    def close(self) -> None:
        if self._spare and self.factory:
            self.instance.close()
            self._spare = False


def find_spec(name: str) -> EnvSpec:
    """Look an id up in any letter case. `module:id` imports the module first, as Gymnasium does."""
    module, _, env_id = name.strip().rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UsageError(f"Cannot import {module!r} for the env {name!r}: {error}.") from error
    if env_id in gym.registry:
        return gym.registry[env_id]
    for known, spec in gym.registry.items():
        if known.casefold() == env_id.casefold():
            return spec
    stem = re.sub(r"-v\d+$", "", env_id).casefold()
    versions = [known for known in gym.registry if known.casefold().rpartition("-v")[0] == stem]
    hint = f"Did you mean {versions[-1]!r}?" if versions else suggest(env_id, gym.registry)
    raise UsageError(
        f"Unknown env {env_id!r}. "
        + (hint or "If a package registers it, name both, as in 'my_package:MyEnv-v0'.")
    )


def registered_id(env_id: str) -> str:
    """For an id that was read from a file, which must never make Gymnasium import a module."""
    if env_id not in gym.registry:
        raise UsageError(
            f"The env {env_id} is not registered here. Pass it, as in load(path, env), or on the "
            "command line as --env my_package:MyEnv-v0."
        )
    return env_id


def make_env(spec: EnvSpec, **options: Any) -> Env:
    try:
        return gym.make(spec, disable_env_checker=True, **options)
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        for package, extra in _EXTRAS.items():
            if str(spec.entry_point).startswith(package):
                raise UsageError(
                    f"{spec.id} needs the {extra!r} extra. "
                    f'In a clone of agentzoo, run: pip install ".[{extra}]"'
                ) from error
        raise UsageError(f"{spec.id} cannot be made: {error}") from error


def _is_vec_env(env: object) -> bool:
    # Nothing can be a VecEnv unless SB3 is loaded, and loading it takes a second.
    module = sys.modules.get("stable_baselines3.common.vec_env")
    return module is not None and isinstance(env, module.VecEnv)


def _spec_of(env: Any) -> EnvSpec | None:
    """The spec of an env, or of the envs in a vector env that keeps them in this process."""
    single = getattr(env.unwrapped, "envs", [env])[0] if hasattr(env, "num_envs") else env
    spec = None if _is_vec_env(single) else single.spec
    return spec if isinstance(spec, EnvSpec) else None


def _id_in_workers(env: Any) -> str | None:
    """Read from the env's text, since a spec that cannot be pickled would kill its worker."""
    inner = env.unwrapped
    if isinstance(inner, AsyncVectorEnv):
        text = inner.call("__str__")[0]
    elif _is_vec_env(inner) and hasattr(inner, "remotes"):
        text = inner.env_method("__str__", indices=0)[0]
    else:
        return None
    innermost = str(text).rpartition("<")[2].rstrip(">")
    return innermost if innermost in gym.registry else None
