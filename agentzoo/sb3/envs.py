"""The envs of an SB3 model: the user's `VecEnv`, or an id that the core runs its own way."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm, maybe_make_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecEnv,
    VecEnvWrapper,
    VecNormalize,
    VecTransposeImage,
    unwrap_vec_normalize,
)

from agentzoo.data.spaces import Array, Space
from agentzoo.envs.source import find_spec
from agentzoo.errors import CheckpointError, UsageError


class EnvMismatchError(UsageError, AssertionError):
    """SB3 asserts where an env does not suit a model, and its users catch that."""


class Tap(VecEnvWrapper):
    """What the core steps. It keeps the latest step as the env gave it, for callbacks."""

    def __init__(self, venv: VecEnv) -> None:
        # Past VecEnvWrapper's constructor, which would ask every worker for its render mode.
        self.venv, self.num_envs, self.class_attributes = venv, venv.num_envs, {}
        self.observation_space, self.action_space = venv.observation_space, venv.action_space
        self.actions: Array = np.zeros(0)
        self.result: Any = None
        self.shown: Any = None
        """The observation that the next action answers."""
        self.before: Any = None
        """The one that the last action answered."""
        self.resumed: Any = None
        """If set, the next `reset` gives this and leaves the envs where they are."""
        self.on_reset: Callable[[], None] = lambda: None

    def reset(self) -> Any:
        self.shown = self.venv.reset() if self.resumed is None else self.resumed
        self.resumed = None
        self.on_reset()
        return self.shown

    def step(self, actions: Array) -> Any:
        self.result = self.venv.step(actions)
        self.actions, self.before, self.shown = actions, self.shown, self.result[0]
        return self.result

    def step_wait(self) -> Any:
        return self.venv.step_wait()


class Copies(DummyVecEnv):
    """What `get_env` gives for an id. `on_change` is called before anything alters the envs."""

    def __init__(self, env_id: str, count: int, on_change: Callable[[], None]) -> None:
        super().__init__([lambda: Monitor(maybe_make_env(env_id, 0))] * count)  # type: ignore[arg-type]
        self.on_change = on_change

    def set_attr(self, *arguments: Any, **keywords: Any) -> None:
        self.on_change()
        super().set_attr(*arguments, **keywords)

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> list[Any]:
        if method_name != "render":
            self.on_change()
        return super().env_method(method_name, *arguments, **keywords)


def is_stock(env_id: str) -> bool:
    """Gymnasium's own envs and agentzoo's, which have no knobs for a callback to turn."""
    return str(find_spec(env_id).entry_point).startswith(("gymnasium.", "agentzoo."))


def as_vec_env(
    env: Any, verbose: int, statistics: dict[str, Any] | None = None, space: Space | None = None
) -> VecEnv:
    """Wrap as SB3 does, with `statistics` in a `VecNormalize` unless the env has one.

    Images are left as they are if that gives `space`, as for an agent that `make` made.
    """
    if isinstance(env, VectorEnv) or not isinstance(env, gym.Env | VecEnv):
        raise UsageError(
            f"An SB3 class takes an id, an env or an SB3 VecEnv, not a {type(env).__name__}. "
            "Use SB3's make_vec_env, or agentzoo.make."
        )
    wrapped = BaseAlgorithm._wrap_env(env, verbose)
    transposed = wrapped is not env and isinstance(wrapped, VecTransposeImage)
    plain = wrapped.venv if transposed else wrapped  # type: ignore[attr-defined]
    if transposed and plain.observation_space == space:
        wrapped = plain
    if statistics and unwrap_vec_normalize(wrapped) is None:
        return BaseAlgorithm._wrap_env(_normalized(plain, statistics))
    return wrapped


def _normalized(env: VecEnv, statistics: dict[str, Any]) -> VecNormalize:
    try:
        wrapper = VecNormalize(env, **statistics["options"])
        running: Any = vars(wrapper).get("obs_rms")
        pairs = [(wrapper.ret_rms, statistics["returns"])]
        for key, moments in statistics["observations"].items():
            pairs.append((running[key] if key else running, moments))
        for target, moments in pairs:
            mean, variance = np.array(moments["mean"], float), np.array(moments["var"], float)
            if mean.shape != target.mean.shape:
                raise ValueError(f"its statistics have shape {mean.shape}")
            target.mean, target.var, target.count = mean, variance, float(moments["count"])
    except (LookupError, TypeError, ValueError) as error:
        raise CheckpointError(
            f"The checkpoint's VecNormalize does not fit this env ({error}). "
            "Pass an env with the wrappers that it was trained with."
        ) from error
    return wrapper
