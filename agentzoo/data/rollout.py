"""Experience, as one table with a row for each step."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from agentzoo.data.requests import Request
from agentzoo.data.spaces import Array

# A row holds these columns, then the observation, the next observation and the action.
REWARD, TERMINATED, TRUNCATED, END, TIME, TOTAL, OBSERVATION = range(7)


def row_width(observation_size: int, action_size: int) -> int:
    return OBSERVATION + 2 * observation_size + action_size


@dataclass
class Batch:
    """Named float32 views of a table of steps. One table is one copy and one compiled input."""

    table: Tensor
    observation_size: int

    tensor_fields: ClassVar[tuple[str, ...]] = ("table",)

    def __len__(self) -> int:
        return self.table.shape[0]

    @property
    def observations(self) -> Tensor:
        """`[steps, observation size]`: flattened, but not normalised."""
        return self.table[:, OBSERVATION : OBSERVATION + self.observation_size]

    @property
    def next_observations(self) -> Tensor:
        """What each step really led to; never the first observation of the next episode."""
        first = OBSERVATION + self.observation_size
        return self.table[:, first : first + self.observation_size]

    @property
    def actions(self) -> Tensor:
        """`[steps, action size]`, in the policy's units. A Gaussian sample is not clipped."""
        return self.table[:, OBSERVATION + 2 * self.observation_size :]

    @property
    def rewards(self) -> Tensor:
        return self.table[:, REWARD]

    @property
    def terminated(self) -> Tensor:
        """1 where the task ended, so that nothing follows; else 0."""
        return self.table[:, TERMINATED]

    @property
    def truncated(self) -> Tensor:
        """1 where a time limit cut an episode that had not terminated; else 0."""
        return self.table[:, TRUNCATED]

    @property
    def time(self) -> Tensor:
        """Each step's position in its episode, from 0."""
        return self.table[:, TIME]

    def layout(self) -> tuple[int, ...] | None:
        """The sizes that compiled code depends on, or None if they change with every batch."""
        return (len(self),)

    def with_tensors(self, tensors: list[Tensor]) -> Self:
        replaced = dataclasses.replace(self)
        for name, tensor in zip(self.tensor_fields, tensors, strict=True):
            setattr(replaced, name, tensor)
        return replaced


class VectorStep(NamedTuple):
    """One step of the envs that run side by side, as an observer sees it."""

    lanes: Array
    """Which of the `n_envs` envs took part."""
    rows: Batch
    """A row for each of `lanes`."""
    infos: Sequence[dict[str, Any]] | None
    """The `info` of each of the `n_envs` envs, if the back end has them."""


@dataclass
class Transitions(Batch):
    """Steps drawn from a replay buffer. Each may stand for several steps in a row."""

    spans: Tensor
    """How many env steps lie between each observation and its next observation."""

    tensor_fields: ClassVar[tuple[str, ...]] = ("table", "spans")

    def discounts(self, gamma: float) -> Tensor:
        """The weight of the next observation's value in each target."""
        return (1 - self.terminated) * gamma**self.spans


@dataclass
class Rollout(Batch):
    """The answer to a request: env after env for `Steps`, episode after episode for `Episodes`.

    A *segment* is a run of rows from one episode. It ends where the episode or the batch does.
    """

    request: Request
    cuts: Tensor
    """The rows where a segment ends without terminating, padded with repeats to a steady size."""
    horizon: int
    """No segment is longer than this."""
    regular: bool
    """Whether the same request always gives this many rows."""
    steps: int
    """The env steps that this rollout took."""
    episode_returns: Array
    """The undiscounted return of each episode that finished."""
    episode_lengths: Array
    discounted_returns: Array = field(default_factory=lambda: np.zeros(0))

    tensor_fields: ClassVar[tuple[str, ...]] = ("table", "cuts")

    @property
    def returns(self) -> Tensor:
        """For `Episodes`: each one's return, discounted by `gamma`, in float64."""
        return torch.from_numpy(self.discounted_returns).to(self.table.device)

    @property
    def parameters(self) -> Tensor:
        """The weights that the request gave for each episode."""
        parameters = self.request.parameters
        if parameters is None:
            raise ValueError("This rollout's request gave no parameters.")
        return parameters

    @property
    def ends(self) -> Tensor:
        """1 on the last row of each segment; else 0."""
        return self.table[:, END]

    @property
    def segments(self) -> Tensor:
        """The index of each row's segment."""
        ends = self.ends.long()
        return ends.cumsum(0) - ends

    def padded(self, values: Tensor) -> Tensor:
        """For `Episodes`: the rows' values as `[episodes, horizon, ...]`, with 0 after each end."""
        grid = values.new_zeros(self.request.count, self.horizon, *values.shape[1:])
        return grid.index_put_((self.segments, self.time.long()), values)

    def layout(self) -> tuple[int, ...] | None:
        return (len(self), self.cuts.shape[0], self.horizon) if self.regular else None
