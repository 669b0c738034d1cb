"""Networks whose output is one row of a table."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from agentzoo.data.spaces import Array, Spaces
from agentzoo.errors import UsageError
from agentzoo.models.features import Cells
from agentzoo.system import require_memory

_MOST_STEPS = 100_000


class Lookup(nn.Module, ABC):
    """Compiled code only picks the row, so an `OpenLoop` may make its table in any way."""

    weight: nn.Parameter
    """The one parameter, which is flat."""

    def __init__(self, cells: Cells, outputs: int) -> None:
        super().__init__()
        require_memory(32.0 * cells.size * outputs, "This table", "Use fewer bins.")
        self.cells, self.outputs = cells, outputs
        self.bounds: Array | None = None
        """`[2, inputs]`: what the normaliser maps onto the cells' span; NaN to standardise."""

    @abstractmethod
    def table(self, weight: Tensor) -> Tensor:
        """`[..., cells, outputs]` for weights of shape `[..., size]`."""

    def forward(self, inputs: Tensor) -> Tensor:
        return self.table(self.weight).index_select(0, self.cells.index(inputs))


class Table(Lookup):
    """A free row for each cell, starting at zero."""

    def __init__(self, cells: Cells, outputs: int) -> None:
        super().__init__(cells, outputs)
        self.weight = nn.Parameter(torch.zeros(cells.size * outputs))

    def table(self, weight: Tensor) -> Tensor:
        return torch.unflatten(weight, -1, (self.cells.size, self.outputs))


class OpenLoop(Lookup):
    """A row for each step of an episode, whatever is observed. After `steps`, the last is held."""

    linear_in_weights: ClassVar[bool] = False

    def __init__(self, spaces: Spaces, outputs: int, steps: int) -> None:
        if spaces.actions.kind != "continuous":
            raise UsageError("An open-loop policy gives a motion, so it needs continuous actions.")
        if outputs != spaces.actions.size:
            raise UsageError(
                "An open-loop policy gives only a motion, and this algorithm or std='state' also "
                "needs a standard deviation for each state."
            )
        if steps > _MOST_STEPS:
            raise UsageError(f"An open-loop policy spans at most {_MOST_STEPS:,} steps.")
        size = spaces.observations.size
        super().__init__(Cells.of_time(size, steps), outputs)
        self.steps = steps
        self.bounds = np.full((2, size), np.nan)
        self.bounds[:, -1] = 0, steps
