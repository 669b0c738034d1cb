"""A replay buffer with n-step returns."""

from typing import Any

import torch
from torch import Tensor, nn

from agentzoo.data.random import Random
from agentzoo.data.rollout import (
    END,
    OBSERVATION,
    REWARD,
    TERMINATED,
    TIME,
    TRUNCATED,
    Rollout,
    Transitions,
    row_width,
)
from agentzoo.data.spaces import Spaces
from agentzoo.system import require_memory

_FLAGS = slice(TERMINATED, TRUNCATED + 1)


def _quick(tensor: Tensor) -> Any:
    """On the CPU, a NumPy view, whose small operations cost a quarter of torch's."""
    return tensor.numpy() if tensor.is_cpu else tensor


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
        rows = _quick(rollout.table)[-self.capacity :]
        count, first = rows.shape[0], self.added % self.capacity
        self._reserve(min(self.added + count, self.capacity), rollout.table.device)
        table, fitting = _quick(self.table), min(count, self.capacity - first)
        table[first : first + fitting] = rows[:fitting]
        if fitting < count:
            table[: count - fitting] = rows[fitting:]
        if self.n_steps > 1:
            self._link(rollout, rows)
        vars(self)["added"] += count  # Past torch's slow `__setattr__`.

    def sample(self, count: int, random: Random, gamma: float) -> Transitions:
        require_memory(64.0 * count * self.table.shape[1], "One sample", "Lower batch_size.")
        drawn = random.integers(len(self), count)
        table, spans = self.table.index_select(0, drawn), self.table.new_ones(count)
        if self.n_steps > 1:
            self._extend(_quick(table), _quick(spans), _quick(drawn), gamma)
        return Transitions(table, self.observation_size, spans)

    def _extend(self, sample: Any, spans: Any, rows: Any, gamma: float) -> None:
        """Add the later rewards to each of `sample`'s steps, and give it the last one's outcome."""
        table, successors = _quick(self.table), _quick(self.successors)
        for k in range(1, self.n_steps):
            following = successors[rows]
            goes_on = following >= 0
            rows = rows + goes_on * (following % self.capacity - rows)
            sample[:, REWARD] += goes_on * table[rows, REWARD] * gamma**k
            spans += goes_on
        last, outcome = table[rows], OBSERVATION + self.observation_size
        for columns in (slice(outcome, outcome + self.observation_size), _FLAGS):
            sample[:, columns] = last[:, columns]

    def _link(self, rollout: Rollout, rows: Any) -> None:
        """Note which step follows each new one, and join each env's steps to its earlier ones."""
        numbers = torch.arange(self.added, self.added + len(rows), device=self.table.device)
        steps, successors, length = _quick(numbers), _quick(self.successors), rollout.horizon
        by_env = rollout.regular and len(rows) == len(rollout)
        if by_env and self.last_steps.shape[0] * length == len(rows):
            # A row that the new steps overwrite gets its true successor just below.
            goes_on = rows[::length, TIME] > 0
            successors[_quick(self.last_steps) % self.capacity] = (
                goes_on * (steps[::length] + 1) - 1
            )
        vars(self)["last_steps"] = numbers[length - 1 :: length] if by_env else numbers[:0]
        successors[steps % self.capacity] = (rows[:, END] == 0) * (steps + 2) - 1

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
