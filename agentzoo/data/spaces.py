"""One adapter between Gymnasium's spaces and the flat float32 vectors that algorithms see."""

from collections.abc import Iterator
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy.typing import NDArray

from agentzoo.errors import UsageError
from agentzoo.system import require_memory

Array = NDArray[Any]
Space = gym.Space[Any]
ActionKind = Literal["continuous", "discrete"]

# Envs often write "no bound" as a huge number; scaling actions by it would wreck exploration.
_UNBOUNDED_FROM = 1e6


class ObservationPart:
    """One leaf of an observation space, and the columns that it fills in the flat vector."""

    def __init__(self, space: Space, path: tuple[str | int, ...], offset: int) -> None:
        self.space, self.path = space, path
        self.shape: tuple[int, ...] = space.shape or ()
        self.entries = int(np.prod(self.shape))
        self.one_hot = isinstance(space, Discrete | MultiDiscrete)
        if self.one_hot:
            self.counts, self.starts = _choices(space)
            self.firsts = np.cumsum(self.counts) - self.counts
        size = int(self.counts.sum()) if self.one_hot else self.entries
        self.columns = slice(offset, offset + size)

    def pick(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        return observation

    def encode(self, values: Array) -> Array:
        values = values.reshape(-1, self.entries)
        if not self.one_hot:
            return values
        choices = values.astype(np.int64) - self.starts
        if ((choices < 0) | (choices >= self.counts)).any():
            raise UsageError(f"The observation {values.tolist()} lies outside {self.space}.")
        encoded = np.zeros((len(values), self.columns.stop - self.columns.start), np.float32)
        encoded[np.arange(len(values))[:, None], choices + self.firsts] = 1.0
        return encoded


class Observations:
    """Flattens observations: boxes are ravelled, and discrete values become one-hot."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.parts: list[ObservationPart] = []
        self.size = 0
        for path, leaf in _leaves(space, ()):
            self.parts.append(ObservationPart(leaf, path, self.size))
            self.size = self.parts[-1].columns.stop
        if not self.size:
            raise UsageError(f"The observation space {space} is empty.")
        self.is_vector = isinstance(space, Box) and len(space.shape) == 1
        self.is_finite = isinstance(space, Discrete)
        self.clock = False
        """Whether a last column holds the step's time in its episode, for an open-loop policy."""
        self.preset: Array | None = None
        """`[3, size]`: a fixed mean, scale and limit, from a `VecNormalize` that is now gone."""
        require_memory(64.0 * self.size, f"One observation of {space}", "")
        # Indicator columns are left alone by the normaliser.
        self.continuous = np.zeros(self.size, bool)
        for part in self.parts:
            self.continuous[part.columns] = isinstance(part.space, Box)

    def add_clock(self) -> None:
        """`encode` leaves the new column at 0, for its caller to fill."""
        if not self.clock:
            self.clock, self.is_vector, self.size = True, False, self.size + 1
            self.continuous = np.append(self.continuous, False)

    def bounds(self) -> Array:
        """`[2, size]`: each continuous column's low and high; NaN where it lacks either."""
        bounds = np.full((2, self.size), np.nan)
        for part in self.parts:
            if isinstance(part.space, Box):
                bounds[:, part.columns] = part.space.low.ravel(), part.space.high.ravel()
        bounded = (abs(bounds) < _UNBOUNDED_FROM).all(0) & (bounds[0] < bounds[1])
        return np.where(bounded, bounds, np.nan)

    def encode(self, observation: Any) -> Array:
        """One observation or a batch, as a new `[batch, size]` array."""
        pieces = [part.encode(np.asarray(part.pick(observation))) for part in self.parts]
        if self.preset is not None:
            mean, scale, limit = self.preset
            pieces = [((np.concatenate(pieces, axis=1) - mean) * scale).clip(-limit, limit)]
        if self.clock:
            pieces.append(np.zeros((len(pieces[0]), 1)))
        return np.ascontiguousarray(np.concatenate(pieces, axis=1, dtype=np.float32))

    def is_batch(self, observation: Any) -> bool:
        """Whether `observation` has a batch axis. Any other shape is refused."""
        try:
            shapes = [np.shape(part.pick(observation)) for part in self.parts]
        except (KeyError, IndexError, TypeError) as error:
            raise UsageError(f"The observation does not have the parts of {self.space}.") from error
        expected = [part.shape for part in self.parts]
        if shapes == expected:
            return False
        if shapes == [(*shapes[0][:1], *shape) for shape in expected]:
            return True
        raise UsageError(
            f"Expected one observation of {self.space} or a batch of them, "
            f"but got shape {', '.join(map(str, shapes))}."
        )


class Actions:
    """Maps a policy's action vectors into the env's space.

    A continuous entry in [-1, 1] spans the bounds, where the box has both; otherwise it is in the
    env's own units. A discrete entry is the index of a choice, counted from 0.
    """

    def __init__(self, space: Space) -> None:
        if not isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
            raise UsageError(
                f"No algorithm supports the action space {space}. Wrap the env so that its "
                "actions are a Box, Discrete, MultiDiscrete or MultiBinary."
            )
        self.space = space
        self.shape: tuple[int, ...] = space.shape or ()
        self.size = int(np.prod(self.shape))
        if not self.size:
            raise UsageError(f"The action space {space} is empty.")
        self.kind: ActionKind = "continuous" if isinstance(space, Box) else "discrete"
        if isinstance(space, Box):
            self.counts = np.zeros(0, np.int64)
            self.low, self.high = space.low.ravel().astype(float), space.high.ravel().astype(float)
            self.bounded = (self.low > -_UNBOUNDED_FROM) & (self.high < _UNBOUNDED_FROM)
            low, high = np.where(self.bounded, [self.low, self.high], [[-1.0], [1.0]])
            self.radius = (high - low) / 2
            inside = np.clip(0.0, self.low + 1, self.high - 1)
            self.centre = np.where(self.bounded, (high + low) / 2, inside)
        else:
            self.counts, starts = _choices(space)
            self.low = self.centre = starts.astype(float)
            self.high = self.low + self.counts - 1
            self.bounded, self.radius = np.ones(self.size, bool), np.ones(self.size)
        self._is_box = isinstance(space, Box)
        self.rounded = self._is_box and not np.issubdtype(space.dtype, np.floating)

    def discretise(self, bins: int) -> None:
        """From now on, choose each entry of a box from `bins` evenly spaced values."""
        if not isinstance(self.space, Box) or not self.bounded.all():
            raise UsageError(
                f"action_bins needs a Box with bounds, but the actions are {self.space}."
            )
        self.kind, self.counts = "discrete", np.full(self.size, bins)
        self.centre, self.radius = self.low, (self.high - self.low) / (bins - 1)

    @property
    def limits(self) -> Array:
        """`[2, size]`: the space's bounds in the policy's units."""
        # An entry whose bounds are equal has no width to scale by.
        radius = np.where(self.radius > 0, self.radius, 1.0)
        limits: Array = (np.stack([self.low, self.high]) - self.centre) / radius
        return limits

    @property
    def outputs(self) -> int:
        """How many numbers a network must give to choose an action."""
        return self.size if self.kind == "continuous" else int(self.counts.sum())

    def decode(self, actions: Array) -> Array:
        """`[batch, size]` action vectors as a new batch of the env's actions."""
        values = actions * self.radius
        values += self.centre
        if self._is_box:
            np.minimum(np.maximum(values, self.low, out=values), self.high, out=values)
        if self.rounded:
            values = values.round()
        decoded: Array = values.astype(self.space.dtype).reshape(-1, *self.shape)
        return decoded


class Spaces:
    """An env's observation and action spaces, as an algorithm sees them."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.observations = Observations(observation_space)
        self.actions = Actions(action_space)

    def adapt(self, clock: bool, action_bins: int | None) -> None:
        if clock:
            self.observations.add_clock()
        if action_bins:
            self.actions.discretise(action_bins)


def _choices(space: Space) -> tuple[Array, Array]:
    """The number of choices and the first choice of each entry of a discrete space."""
    if isinstance(space, MultiBinary):
        entries = int(np.prod(space.shape))
        return np.full(entries, 2), np.zeros(entries, np.int64)
    assert isinstance(space, Discrete | MultiDiscrete)
    counts = space.n if isinstance(space, Discrete) else space.nvec
    return np.ravel(counts).astype(np.int64), np.ravel(space.start).astype(np.int64)


def _leaves(
    space: Space, path: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Space]]:
    if isinstance(space, Dict):
        # Spaces that differ only in key order compare equal, so they must flatten alike.
        for key in sorted(space.spaces, key=str):
            yield from _leaves(space[key], (*path, key))
    elif isinstance(space, Tuple):
        for index, child in enumerate(space.spaces):
            yield from _leaves(child, (*path, index))
    elif isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        yield path, space
    else:
        raise UsageError(
            f"No algorithm supports observations of {space}. Wrap the env so that it gives a Box, "
            "Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
        )
