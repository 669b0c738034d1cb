"""What each way of running envs hands back, and what it is told."""

from collections.abc import Callable
from typing import NamedTuple

from agentzoo.data.rollout import VectorStep
from agentzoo.data.spaces import Array

Observer = Callable[[VectorStep], bool]
"""Told of each step. Returning False abandons the request."""

NO_LIMIT = 1 << 62


class Harvest(NamedTuple):
    table: Array
    """Lane after lane. Empty if the request asked for no record."""
    lengths: Array
    """How many steps each lane or episode took."""
    sums: Array
    """The observations, in the form of `Normalizer.sums`."""
    steps: int
    regular: bool


class StoppedError(Exception):
    """The request was abandoned, by its observer or by `Agent.stop`."""
