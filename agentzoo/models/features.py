"""Fixed features of a normalised observation. Each kind has a compiled twin."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.spaces import Array, Observations
from agentzoo.errors import UsageError
from agentzoo.system import require_memory

SPAN = 2.0
"""Features cover -SPAN to SPAN: a column's bounds, or two standard deviations if it has none."""

_MOST_TERMS = 400
_MOST_CELLS = 1 << 24  # Beyond it, float32 cannot count them.


class Features(nn.Module):
    """`constants` has a row for each feature, which says all that compiled code needs."""

    constants: Tensor

    def __init__(self, constants: Tensor, persistent: bool = False) -> None:
        super().__init__()
        self.size = len(constants)
        self.register_buffer("constants", constants.float().contiguous(), persistent=persistent)


class Polynomial(Features):
    """The monomials of degree 0 to `degree`. Over 400 of them, cross terms are left out."""

    factors: Tensor

    def __init__(self, inputs: int, degree: int) -> None:
        # Each term multiplies `degree` entries of [1, x], so index 0 lowers its degree.
        if math.comb(inputs + degree, degree) <= _MOST_TERMS:
            terms = list(itertools.combinations_with_replacement(range(inputs + 1), degree))
        else:
            terms = [(0,) * degree] + [
                (0,) * (degree - power) + (index,) * power
                for power in range(1, degree + 1)
                for index in range(1, inputs + 1)
            ]
        factors = torch.tensor(terms if degree else [(0,)])
        super().__init__(factors)
        self.register_buffer("factors", factors.T.contiguous(), persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        # With the batch axis last, picking factors copies whole rows.
        padded = functional.pad(inputs.T, (0, 0, 1, 0), value=1.0)
        first, *others = (padded.index_select(0, factor) for factor in self.factors)
        for other in others:
            first = first * other
        return first.T


class Cosines(Features):
    """`cos(w @ x + phase)`, where each row of `constants` is a w and then its phase."""

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, self.constants[:, :-1], self.constants[:, -1]).cos()

    @classmethod
    def fourier(cls, inputs: int, order: int) -> "Cosines":
        """The basis of Konidaris et al. (2011). Over 400 terms, cross terms are left out."""
        if inputs * math.log(order + 1) <= math.log(_MOST_TERMS):
            waves = torch.tensor(list(itertools.product(range(order + 1), repeat=inputs)))
        else:
            require_memory(
                16.0 * order * inputs**2, "These Fourier features", "Use another policy."
            )
            waves = torch.cat(
                [torch.zeros(1, inputs), *(k * torch.eye(inputs) for k in range(1, order + 1))]
            )
        return cls(math.pi * torch.cat([waves / (2 * SPAN), waves.sum(1, keepdim=True) / 2], 1))

    @classmethod
    def random(cls, inputs: int, count: int, bandwidth: float) -> "Cosines":
        """Random Fourier features (Rahimi and Recht 2007), after one that is constant."""
        require_memory(16.0 * count * inputs, "These random features", "Lower count.")
        waves = torch.randn(count, inputs) / (bandwidth * math.sqrt(inputs))
        rows = torch.cat([waves, 2 * math.pi * torch.rand(count, 1)], 1)
        return cls(functional.pad(rows, (0, 0, 1, 0)), persistent=True)


class RadialBases(Features):
    """`exp(-|x - c|**2 / (2 h**2))`, after one that is constant. A row is c, then `1 / (2 h**2)`.

    The centres form a grid or, where that would have over 400 points, are 400 random ones.
    """

    def __init__(self, inputs: int, per_axis: int, width: float) -> None:
        if inputs * math.log(per_axis) <= math.log(_MOST_TERMS):
            axis = torch.linspace(-SPAN, SPAN, per_axis).tolist()
            centres, h = (
                torch.tensor(list(itertools.product(axis, repeat=inputs))),
                2 * SPAN / (per_axis - 1),
            )
        else:
            centres, h = torch.randn(_MOST_TERMS, inputs), math.sqrt(inputs)
        rows = functional.pad(centres, (0, 1), value=0.5 / (width * h) ** 2)
        super().__init__(functional.pad(rows, (0, 0, 1, 0)), persistent=True)

    def forward(self, inputs: Tensor) -> Tensor:
        centres, sharpness = self.constants[:, :-1], self.constants[:, -1]
        squares = (
            inputs.square().sum(-1, keepdim=True) - 2 * inputs @ centres.T + centres.square().sum(1)
        )
        return (-sharpness * squares).exp()


class Cells(Features):
    """Indicators for the cells of a grid. `index` gives the cell itself.

    `constants` has a row for each input: its lower edge, bins per unit, last bin and stride.
    """

    def __init__(self, rows: list[tuple[float, float, int, int]], count: int) -> None:
        if count > _MOST_CELLS:
            raise UsageError(
                f"That table would have over {_MOST_CELLS:,} cells. "
                "Use fewer bins, or another policy."
            )
        super().__init__(torch.tensor(rows))
        self.size = count

    def index(self, inputs: Tensor) -> Tensor:
        edge, density, last, stride = self.constants.unbind(1)
        bins = ((inputs - edge) * density).floor().clamp(min=0).minimum(last)
        return (bins * stride).sum(-1).long()

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.index(inputs)[:, None] == torch.arange(self.size, device=inputs.device)).to(
            inputs.dtype
        )

    @classmethod
    def of(cls, observations: Observations, bins: Array) -> "Cells":
        """A cell for each value of a discrete part; `bins[i]` of them along continuous column i."""
        rows: list[tuple[float, float, int, int]] = []
        count = 1
        for part in observations.parts:
            if part.one_hot:
                for choices in part.counts.tolist():
                    rows += [(-0.5, 1.0, 1, value * count) for value in range(choices)]
                    count = min(count * choices, _MOST_CELLS + 1)
                continue
            for column in range(part.columns.start, part.columns.stop):
                choices = int(bins[column]) if observations.continuous[column] else 2
                edges = (
                    (-SPAN, choices / (2 * SPAN))
                    if observations.continuous[column]
                    else (-0.5, 1.0)
                )
                rows.append((*edges, choices - 1, count))
                count = min(count * choices, _MOST_CELLS + 1)
        return cls(rows + [(0.0, 0.0, 0, 0)] * observations.clock, count)

    @classmethod
    def of_time(cls, inputs: int, steps: int) -> "Cells":
        """A cell for each step, read from a last input that spans 0 to `steps`."""
        half_step = SPAN / steps
        time = (-SPAN - half_step, steps / (2 * SPAN), steps - 1, 1)
        return cls([(0.0, 0.0, 0, 0)] * (inputs - 1) + [time], steps)
