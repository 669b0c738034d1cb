"""Back ends over a user's own vector env: Gymnasium's, or a Stable-Baselines3 `VecEnv`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.lanes import Lanes

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


class _LockstepLanes(Lanes):
    lockstep = True

    def __init__(self, spaces: Spaces, count: int) -> None:
        super().__init__(spaces, count)
        self._encode = spaces.observations.encode
        self._idle_actions = spaces.actions.decode(np.zeros((count, spaces.actions.size)))
        # What the env showed last: where an episode ended, the next one's first observation.
        self._shown = np.zeros_like(self.observations)

    def _for_every_lane(self, lanes: Array, actions: Array) -> Array:
        if len(lanes) == self.count:
            return actions
        every = self._idle_actions.copy()
        every[lanes] = actions
        return every

    def _padded(self, seeds: list[int]) -> list[int]:
        return seeds + seeds[-1:] * (self.count - len(seeds))

    def follow_on(self, lanes: Array, seeds: list[int]) -> None:
        self.observations[lanes] = self._shown[lanes]


class GymnasiumLanes(_LockstepLanes):
    """Any autoreset mode. A step that only resets an env is never taken for data."""

    def __init__(self, spaces: Spaces, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(spaces, env.num_envs)
        self.env = env
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._separate = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        # Vector wrappers and native vector envs may not support resetting only some lanes.
        self._resets_lanes = self._mode == AutoresetMode.DISABLED or (
            self._mode == AutoresetMode.NEXT_STEP and self._separate and env is env.unwrapped
        )
        self._ended = np.zeros(self.count, bool)

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        seed: Any = self._padded(seeds) if self._separate else seeds[0]
        self.observations[:] = self._encode(self.env.reset(seed=seed)[0])
        self._ended[:] = False

    def follow_on(self, lanes: Array, seeds: list[int]) -> None:
        if self._resets_lanes:
            self._reset_ended(dict(zip(lanes.tolist(), seeds, strict=True)))
        super().follow_on(lanes, seeds)

    def _reset_ended(self, seeds: dict[int, int]) -> None:
        seed: Any = [seeds.get(lane) for lane in range(self.count)] if self._separate else None
        shown, _ = self.env.reset(seed=seed, options={"reset_mask": self._ended.copy()})
        self._shown, self._ended[:] = self._encode(shown), False

    def step(self, lanes: Array, actions: Array) -> Array | None:
        if self._resets_lanes and self._ended.any():
            self._reset_ended({})
        shown, self.rewards[:], self.terminated[:], self.truncated[:], info = self.env.step(
            self._for_every_lane(lanes, actions)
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
        super().__init__(spaces, env.num_envs)
        self.env = env

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        # `VecEnv.seed` can give only consecutive seeds. It stores them here for the next reset.
        innermost = self.env.unwrapped
        innermost.seed(seeds[0])
        innermost._seeds = list(self._padded(seeds))
        self.observations[:] = self._encode(self.env.reset())

    def step(self, lanes: Array, actions: Array) -> None:
        shown, self.rewards[:], dones, infos = self.env.step(self._for_every_lane(lanes, actions))
        self.infos = infos
        self.next_observations[:] = self._shown = self._encode(shown)
        self.terminated[:], self.truncated[:] = dones, False
        for lane in dones.nonzero()[0]:
            info = infos[lane]
            self.next_observations[lane] = self._encode(info["terminal_observation"])
            if info.get("TimeLimit.truncated", False):
                self.terminated[lane], self.truncated[lane] = False, True
