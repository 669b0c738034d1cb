"""EnvPool as a stand-in for the MuJoCo and Box2D envs on which it matches Gymnasium."""

import importlib
import importlib.util
import logging
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from agentzoo import Array, Backend, Lanes, Spaces, hookimpl

_MUJOCO, _LANDER = "gymnasium.envs.mujoco.", "gymnasium.envs.box2d.lunar_lander:LunarLander"

# Each id here has a test against Gymnasium. With it: the stock class, keywords and time limit.
MATCHING: dict[str, tuple[str, dict[str, Any], int]] = {
    "HalfCheetah-v5": (_MUJOCO + "half_cheetah_v5:HalfCheetahEnv", {}, 1000),
    "Hopper-v5": (_MUJOCO + "hopper_v5:HopperEnv", {}, 1000),
    "InvertedPendulum-v5": (_MUJOCO + "inverted_pendulum_v5:InvertedPendulumEnv", {}, 1000),
    "Swimmer-v5": (_MUJOCO + "swimmer_v5:SwimmerEnv", {}, 1000),
    "Walker2d-v5": (_MUJOCO + "walker2d_v5:Walker2dEnv", {}, 1000),
    "LunarLander-v3": (_LANDER, {}, 1000),
    "LunarLanderContinuous-v3": (_LANDER, {"continuous": True}, 1000),
}


class PoolLanes(Lanes):
    """Resets each lane itself, so the pool never spends a step on that."""

    name = "envpool"

    def __init__(self, pool: Any, spaces: Spaces, count: int) -> None:
        super().__init__(spaces, count)
        self.pool = pool

    def reset(self, lanes: Array, seeds: list[int]) -> None:
        observations, info = self.pool.reset(lanes.astype(np.int32))
        # An open-loop policy's clock follows the env's own columns.
        self.observations[info["env_id"], : observations.shape[1]] = observations

    def step(self, lanes: Array, actions: Array) -> None:
        observations, rewards, terminated, truncated, info = self.pool.step(
            actions, lanes.astype(np.int32)
        )
        rows = info["env_id"]
        self.next_observations[rows, : observations.shape[1]] = observations
        self.rewards[rows] = rewards
        self.terminated[rows], self.truncated[rows] = terminated, truncated

    def close(self) -> None:
        self.pool.close()


class EnvPool(Backend):
    def serves(self, spec: EnvSpec) -> bool:
        stock = MATCHING.get(spec.id) == (spec.entry_point, spec.kwargs, spec.max_episode_steps)
        if not stock or spec.additional_wrappers or importlib.util.find_spec("envpool") is None:
            return False
        try:
            self.envpool = importlib.import_module("envpool")
        except (ImportError, OSError) as error:  # Its wheel needs some of the system's libraries.
            logging.getLogger("agentzoo").warning("EnvPool is installed but unusable: %s", error)
            return False
        return True

    def open(self, spec: EnvSpec, spaces: Spaces, count: int, seed: int, threads: int) -> Lanes:
        # Left to itself, env i gets `seed + i`, so that nearby seeds share their starts.
        seeds = np.random.default_rng(seed).integers(2**31 - 1, size=count).tolist()
        pool = self.envpool.make_gymnasium(
            spec.id, num_envs=count, num_threads=min(threads, count), env_seed=seeds
        )
        return PoolLanes(pool, spaces, count)


@hookimpl
def agentzoo_backends() -> dict[str, Backend]:
    return {"envpool": EnvPool()}
