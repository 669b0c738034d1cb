"""Back ends over a user's own vector env: Gymnasium's, or a Stable-Baselines3 `VecEnv`."""

import copy
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.lanes import Lanes
from agentzoo.errors import UsageError

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

_TRIES_TO_SETTLE = 100


class _CopiesLastObservation(gym.Wrapper[Any, Any, Any, Any]):
    def reset(self, **keywords: Any) -> Any:
        return self.env.reset(**keywords)  # As they came: an env may take no `options`.

    def step(self, action: Any) -> Any:
        observation, *rest = result = self.env.step(action)
        return (copy.deepcopy(observation), *rest) if rest[1] or rest[2] else result


class _LockstepLanes(Lanes):
    lockstep = True

    def __init__(self, spaces: Spaces, env: Any, resets_at_once: bool) -> None:
        super().__init__(spaces, count := env.num_envs)
        self.env = env
        # A vector env that resets within `step` keeps no copy of the last observation, which an
        # env that reuses its array then overwrites. In this process, that can be prevented.
        inner = getattr(env.unwrapped, "envs", None)
        guarded = isinstance(inner, list) and all(isinstance(each, gym.Env) for each in inner)
        self._inner: list[Any] = inner if inner and guarded and resets_at_once else []
        self._guards = [_CopiesLastObservation(each) for each in self._inner]
        self._encode = spaces.observations.encode
        self._idle_actions = spaces.actions.decode(np.zeros((count, spaces.actions.size)))
        # What the env showed last: where an episode ended, the next one's first observation.
        self._shown = np.zeros_like(self.observations)

    def _step_all(self, lanes: Array, actions: Array) -> Any:
        if len(lanes) < self.count:
            every = self._idle_actions.copy()
            every[lanes] = actions
            actions = every
        originals = self._inner[:]
        for guard, env in zip(self._guards, originals, strict=True):
            guard.env = env
        self._inner[:] = self._guards
        try:
            return self.env.step(actions)
        finally:
            self._inner[:] = originals

    def _padded(self, seeds: list[int]) -> list[int]:
        return seeds + seeds[-1:] * (self.count - len(seeds))

    def follow_on(self, lanes: Array, seeds: list[int]) -> None:
        self.observations[lanes] = self._shown[lanes]


class GymnasiumLanes(_LockstepLanes):
    """Any autoreset mode. A step that only resets an env is never taken for data."""

    def __init__(self, spaces: Spaces, env: VectorEnv[Any, Any, Any]) -> None:
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        super().__init__(spaces, env, resets_at_once=self._mode == AutoresetMode.SAME_STEP)
        self._separate = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        next_step = self._mode == AutoresetMode.NEXT_STEP
        # Without shared memory, Gymnasium's workers keep an autoreset pending across `reset`.
        self._stays_pending = next_step and not getattr(env.unwrapped, "shared_memory", True)
        # Vector wrappers and native vector envs may not support resetting only some lanes.
        self._resets_lanes = self._mode == AutoresetMode.DISABLED or (
            next_step and self._separate and env is env.unwrapped and not self._stays_pending
        )
        self._ended = np.zeros(self.count, bool)

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        seed: Any = self._padded(seeds) if self._separate else seeds[0]
        if self._stays_pending:
            self._settle(np.array(seed))
        self.observations[:] = self._encode(self.env.reset(seed=seed)[0])
        self._ended[:] = False

    def _settle(self, seeds: Array) -> None:
        """Use up each pending autoreset, with a step that ends no episode."""
        for _ in range(_TRIES_TO_SETTLE):
            self.env.reset(seed=seeds.tolist())
            _, _, terminated, truncated, _ = self.env.step(self._idle_actions.copy())
            if not (terminated | truncated).any():
                return
            seeds += terminated | truncated
        raise UsageError(
            "This AsyncVectorEnv cannot be reset cleanly. Make it with shared_memory=True, or with "
            "autoreset_mode=AutoresetMode.SAME_STEP."
        )

    def follow_on(self, lanes: Array, seeds: list[int]) -> None:
        if self._resets_lanes:
            self._reset_ended(dict(zip(lanes.tolist(), seeds, strict=True)))
        elif len(lanes) == self.count and self._mode == AutoresetMode.NEXT_STEP:
            # Otherwise the next step would hold no data at all, and a rollout could be empty.
            self.reset(lanes, seeds)
            return
        super().follow_on(lanes, seeds)

    def _reset_ended(self, seeds: dict[int, int]) -> None:
        seed: Any = [seeds.get(lane) for lane in range(self.count)] if self._separate else None
        shown, _ = self.env.reset(seed=seed, options={"reset_mask": self._ended.copy()})
        self._shown, self._ended[:] = self._encode(shown), False

    def step(self, lanes: Array, actions: Array) -> Array | None:
        if self._resets_lanes and self._ended.any():
            self._reset_ended({})
        shown, self.rewards[:], self.terminated[:], self.truncated[:], info = self._step_all(
            lanes, actions
        )
        self.next_observations[:] = self._shown = self._encode(shown)
        resetting, self._ended = self._ended, self.terminated | self.truncated
        if self._mode == AutoresetMode.SAME_STEP:
            for lane in np.flatnonzero(self._ended):
                self.next_observations[lane] = self._encode(info["final_obs"][lane])
        elif resetting.any():
            self.observations[resetting] = self._shown[resetting]
            moved: Array = ~resetting[lanes]
            return moved
        return None


class VecEnvLanes(_LockstepLanes):
    """An SB3 `VecEnv`, stepped through all its wrappers."""

    def __init__(self, spaces: Spaces, env: "VecEnv") -> None:
        super().__init__(spaces, env, resets_at_once=True)

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        # `VecEnv.seed` can give only consecutive seeds. It stores them here for the next reset.
        innermost = self.env.unwrapped
        innermost.seed(seeds[0])
        innermost._seeds = list(self._padded(seeds))
        self.observations[:] = self._encode(self.env.reset())

    def step(self, lanes: Array, actions: Array) -> None:
        shown, self.rewards[:], dones, infos = self._step_all(lanes, actions)
        self.infos = infos
        self.next_observations[:] = self._shown = self._encode(shown)
        self.terminated[:], self.truncated[:] = dones, False
        for lane in dones.nonzero()[0]:
            info = infos[lane]
            self.next_observations[lane] = self._encode(info["terminal_observation"])
            if info.get("TimeLimit.truncated", False):
                self.terminated[lane], self.truncated[lane] = False, True
