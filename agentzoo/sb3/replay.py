"""`model.replay_buffer`: a view of the core's replay buffer, or one of SB3's in its place."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import unwrap_vec_normalize
from stable_baselines3.her import HerReplayBuffer
from torch import Tensor

from agentzoo.data.random import Random
from agentzoo.data.rollout import OBSERVATION, REWARD, TERMINATED, Batch, Transitions
from agentzoo.data.spaces import Array
from agentzoo.errors import CheckpointError, UsageError
from agentzoo.models.replay import Replay
from agentzoo.run import archive
from agentzoo.run.agent import Agent
from agentzoo.sb3.envs import Tap
from agentzoo.sb3.noise import seeded_numpy


def replay_of(agent: Agent) -> Replay | None:
    replay = getattr(agent.algorithm, "replay", None)
    return replay if isinstance(replay, Replay) else None


@contextmanager
def emptied(agent: Agent) -> Iterator[None]:
    """For saving an agent without its replay buffer."""
    replay = replay_of(agent)
    if replay is not None:
        agent.algorithm.replay = Replay(agent.spaces, 1)
    try:
        yield
    finally:
        if replay is not None:
            agent.algorithm.replay = replay


class ReplayView:
    """Each array has one row for each stored step, whichever env took it, and flat observations."""

    observations: Array
    next_observations: Array
    actions: Array
    rewards: Array

    def __init__(self, agent: Agent, replay: Replay) -> None:
        self._replay, self._random = replay, Random(agent.seed, agent.device)
        self.buffer_size, self.device = replay.capacity, agent.device

    def size(self) -> int:
        return len(self._replay)

    @property
    def pos(self) -> int:
        return self._replay.added % self.buffer_size

    @property
    def full(self) -> bool:
        return self._replay.added >= self.buffer_size

    def reset(self) -> None:
        self._replay.added, self._replay.last_steps = 0, self._replay.last_steps[:0]

    def sample(self, batch_size: int) -> ReplayBufferSamples:
        rows = self._replay.table[self._random.integers(self.size(), batch_size)]
        batch = Batch(rows, self._replay.observation_size)
        ends, rewards = batch.terminated[:, None], batch.rewards[:, None]
        return ReplayBufferSamples(
            batch.observations, batch.actions, batch.next_observations, ends, rewards
        )

    def __getattr__(self, name: str) -> Array:
        if name not in (*ReplayView.__annotations__, "dones", "timeouts"):
            raise AttributeError(f"agentzoo's replay buffer has no {name}.")
        batch = Batch(self._replay.table[: self.size()], self._replay.observation_size)
        ends = {"dones": batch.terminated + batch.truncated, "timeouts": batch.truncated}
        values: Tensor = ends[name] if name in ends else getattr(batch, name)
        return values.numpy(force=True)[:, None]


class Borrowed:
    """Fills one of SB3's buffers, such as HER's, and has the algorithm sample from it."""

    def __init__(self, agent: Agent, tap: Tap, kind: Any, options: dict[str, Any]) -> None:
        settings: Any = agent.settings
        if settings.n_steps > 1:
            raise UsageError("n_steps above 1 needs agentzoo's own buffer: no replay_buffer_class.")
        self.spaces = agent.spaces
        if kind is None:
            kind = DictReplayBuffer if isinstance(tap.observation_space, Dict) else ReplayBuffer
        if issubclass(kind, HerReplayBuffer):
            options = options | {"env": tap.venv}
        self.buffer = kind(
            settings.buffer_size,
            tap.observation_space,
            tap.action_space,
            device="cpu",
            n_envs=tap.num_envs,
            **options,
        )
        vars(agent.algorithm.replay)["sample"] = self._sample
        self.follow(tap)

    def follow(self, tap: Tap) -> None:
        self._tap, self._normalizer = tap, unwrap_vec_normalize(tap)
        tap.on_reset = self._note_start
        if isinstance(self.buffer, HerReplayBuffer):
            self.buffer.env = tap.venv

    def _note_start(self) -> None:
        self._last = self._original()
        # Hindsight must not take a goal from beyond a reset.
        buffer = self.buffer
        if isinstance(buffer, HerReplayBuffer) and (buffer._current_ep_start != buffer.pos).any():
            buffer.truncate_last_trajectory()

    def _original(self) -> Any:
        """As in SB3, steps are kept raw, and normalised when they are sampled."""
        return self._normalizer.get_original_obs() if self._normalizer else self._tap.shown

    def add(self, actions: Array) -> None:
        normalizer, (_, rewards, dones, infos) = self._normalizer, self._tap.result
        shown = self._original()
        following = copy.deepcopy(shown)
        for lane in np.flatnonzero(dones):
            last = infos[lane]["terminal_observation"]
            last = normalizer.unnormalize_obs(last) if normalizer else last
            for part in self.spaces.observations.parts:
                part.pick(following)[lane] = part.pick(last)
        rewards = normalizer.get_original_reward() if normalizer else rewards
        self.buffer.add(self._last, following, actions, rewards, dones, infos)
        self._last = shown

    def _sample(self, count: int, random: Random, gamma: float) -> Transitions:
        with seeded_numpy(random):
            drawn = self.buffer.sample(count, env=self._normalizer)
        encode, size = self.spaces.observations.encode, self.spaces.observations.size
        parts = np.zeros((count, OBSERVATION)), encode(drawn.observations)
        following = encode(drawn.next_observations), drawn.actions.numpy()
        table = torch.from_numpy(np.concatenate([*parts, *following], 1, dtype=np.float32))
        table[:, REWARD], table[:, TERMINATED] = drawn.rewards[:, 0], drawn.dones[:, 0]
        return Transitions(table.to(random.device), size, torch.ones(count, device=random.device))

    def state_dict(self) -> dict[str, Tensor]:
        if getattr(self.buffer, "copy_info_dict", False):
            raise UsageError("A buffer with copy_info_dict=True holds objects, so it is not saved.")
        position = torch.tensor([self.buffer.pos, self.buffer.full])
        return {name: torch.from_numpy(a) for name, a in self._arrays()} | {"position": position}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        if any(state[name].shape != array.shape for name, array in self._arrays()):
            raise RuntimeError("it has other spaces, another size or another number of envs")
        for name, array in self._arrays():
            array[:] = state[name].numpy()
        self.buffer.pos, self.buffer.full = int(state["position"][0]), bool(state["position"][1])

    def _arrays(self) -> Iterator[tuple[str, Array]]:
        for name, value in vars(self.buffer).items():
            for key, array in value.items() if isinstance(value, dict) else [("", value)]:
                if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
                    yield f"{name}.{key}", array


def save(store: Replay | Borrowed, location: archive.Location) -> None:
    archive.write(location, {"holds": "replay buffer"}, store.state_dict())


def load(store: Replay | Borrowed, location: archive.Location) -> None:
    _, tensors = archive.read(location)
    try:
        store.load_state_dict(tensors)
    except (KeyError, RuntimeError) as error:
        raise CheckpointError(f"{location} is no replay buffer of this model: {error}") from error
    if isinstance(store, Replay):
        store.last_steps = store.last_steps[:0]  # The envs are not where those steps left them.
