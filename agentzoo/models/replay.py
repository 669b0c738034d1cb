"""A replay buffer with n-step returns."""

from typing import Any

import torch
from torch import Tensor, nn

from agentzoo.data.random import Random
from agentzoo.data.rollout import (
    OBSERVATION,
    REWARD,
    TERMINATED,
    TRUNCATED,
    Rollout,
    Transitions,
    row_width,
)
from agentzoo.data.spaces import Spaces
from agentzoo.system import require_memory


class Replay(nn.Module):
    """Keeps the last `capacity` steps, and takes memory only as it fills.

    A sample stands for up to `n_steps` steps in a row; fewer where the episode or the data ends.
    """

    def __init__(self, spaces: Spaces, capacity: int, n_steps: int = 1) -> None:
        super().__init__()
        self.capacity, self.n_steps = capacity, n_steps
        self.observation_size = spaces.observations.size
        width = row_width(self.observation_size, spaces.actions.size)
        require_memory(4.0 * capacity * width, "A full replay buffer", "Lower buffer_size.")
        # Not buffers: they change size, and a compiled update must not take them as inputs.
        self.table = torch.zeros(0, width)
        # Steps are numbered as they arrive, and step i is kept in row i % capacity.
        self.successors = torch.zeros(0, dtype=torch.int64)
        self.last_steps = torch.zeros(0, dtype=torch.int64)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, rollout: Rollout) -> None:
        rows = (
            rollout.table[-self.capacity :]
            if rollout.table.shape[0] > self.capacity
            else rollout.table
        )
        count, first = rows.shape[0], self.added % self.capacity
        self._reserve(min(self.added + count, self.capacity), rows.device)
        if first + count <= self.capacity:
            self.table[first : first + count] = rows
        else:
            self.table[first:], self.table[: first + count - self.capacity] = rows.tensor_split(
                [self.capacity - first]
            )
        if self.n_steps > 1:
            self._link(rollout, count)
        vars(self)["added"] += count  # Past torch's slow `__setattr__`.

    def sample(self, count: int, random: Random, gamma: float) -> Transitions:
        require_memory(64.0 * count * self.table.shape[1], "One sample", "Lower batch_size.")
        rows = random.integers(len(self), count)
        table = self.table.index_select(0, rows)
        spans = table.new_ones(count)
        outcome = slice(
            OBSERVATION + self.observation_size, OBSERVATION + 2 * self.observation_size
        )
        for k in range(1, self.n_steps):
            successors = self.successors[rows]
            goes_on = successors >= 0
            rows = torch.where(goes_on, successors % self.capacity, rows)
            later = self.table.index_select(0, rows)
            table[:, REWARD] += goes_on * gamma**k * later[:, REWARD]
            for columns in (outcome, slice(TERMINATED, TRUNCATED + 1)):
                table[:, columns] = later[:, columns]
            spans += goes_on
        return Transitions(table, self.observation_size, spans)

    def _link(self, rollout: Rollout, count: int) -> None:
        """Note which step follows each new one, and join each env's steps to its earlier ones."""
        steps = torch.arange(self.added, self.added + count, device=self.table.device)
        if rollout.regular and count == len(rollout):
            by_env = steps.view(-1, rollout.horizon)
            if len(self.last_steps) == len(by_env):
                # A row that the new steps overwrite gets its true successor just below.
                goes_on = rollout.time[:: rollout.horizon] > 0
                self.successors[self.last_steps % self.capacity] = by_env[:, 0].where(goes_on, -1)
            self.last_steps = by_env[:, -1].clone()
        else:
            self.last_steps = steps[:0]
        self.successors[steps % self.capacity] = (steps + 1).where(rollout.ends[-count:] == 0, -1)

    def _reserve(self, rows: int, device: torch.device) -> None:
        if rows > self.table.shape[0]:
            size, kept = min(max(rows, 2 * len(self.table), 4096), self.capacity), len(self)
            table = torch.empty(size, self.table.shape[1], device=device)
            successors = torch.full((size,), -1, device=device)
            table[:kept], successors[:kept] = self.table[:kept], self.successors[:kept]
            self.table, self.successors = table, successors

    def _apply(self, fn: Any, recurse: bool = True) -> Any:
        self.table, self.successors = fn(self.table), fn(self.successors)
        self.last_steps = fn(self.last_steps)
        return self

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination[prefix + "table"] = self.table[: len(self)]
        destination[prefix + "successors"] = self.successors[: len(self)]
        destination[prefix + "last_steps"] = self.last_steps
        destination[prefix + "added"] = torch.tensor(self.added)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *_: Any) -> None:
        table, successors, last_steps = (
            state_dict[prefix + name].to(self.table.device, copy=True)
            for name in ("table", "successors", "last_steps")
        )
        added = int(state_dict[prefix + "added"])
        if table.shape[1:] != self.table.shape[1:] or len(successors) != len(table):
            raise RuntimeError("the replay buffer is for other spaces")
        if len(table) != min(added, self.capacity):
            # The capacity has changed: keep the newest steps, and number them afresh.
            kept = min(len(table), self.capacity)
            rows = torch.arange(added - kept, added, device=table.device) % max(len(table), 1)
            table, successors = table[rows], (successors[rows] - (added - kept)).clamp(min=-1)
            last_steps, added = last_steps[:0], kept
        self.table, self.successors, self.last_steps = table, successors, last_steps
        self.added = added
