"""Function approximators: dense networks and fixed features."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.system import require_memory

Activation = Literal["tanh", "relu"]
Initialization = Literal["orthogonal", "uniform"]

_MOST_POLYNOMIAL_TERMS = 400


class Dense(nn.Module):
    """A multi-layer perceptron, or a linear map if `hidden` is empty. It has a compiled twin."""

    def __init__(
        self,
        inputs: int,
        hidden: Sequence[int],
        outputs: int,
        activation: Activation = "tanh",
        initialization: Initialization = "orthogonal",
        output_gain: float = 0.01,
    ) -> None:
        super().__init__()
        self.sizes = (inputs, *hidden, outputs)
        self.activation = activation
        shapes = list(itertools.pairwise(self.sizes))
        # Training holds about eight copies: gradients, optimiser moments, targets, the actor's.
        size = 32.0 * sum(a * b for a, b in shapes)
        require_memory(size, f"A network with layers {list(self.sizes)}", "Shrink net_arch.")
        self.layers = [nn.Linear(*shape) for shape in shapes]
        for index, layer in enumerate(self.layers):
            self.add_module(str(index), layer)
            if initialization == "orthogonal":
                gain = output_gain if layer is self.layers[-1] else math.sqrt(2)
                nn.init.orthogonal_(layer.weight, gain)
                nn.init.zeros_(layer.bias)

    def forward(self, inputs: Tensor, trace: list[tuple[Tensor, Tensor]] | None = None) -> Tensor:
        """`trace`, if given, is filled with each layer's input and its output before activation."""
        for layer in self.layers:
            outputs = functional.linear(inputs, layer.weight, layer.bias)
            if trace is not None:
                trace.append((inputs, outputs))
            if layer is not self.layers[-1]:
                inputs = outputs.tanh() if self.activation == "tanh" else outputs.relu()
        return outputs


class Polynomial(nn.Module):
    """The monomials of degree 0 to `degree`. Over 400 of them, cross terms are left out."""

    factors: Tensor

    def __init__(self, inputs: int, degree: int) -> None:
        super().__init__()
        # Each term multiplies `degree` entries of [1, x], so index 0 lowers its degree.
        if math.comb(inputs + degree, degree) <= _MOST_POLYNOMIAL_TERMS:
            terms = list(itertools.combinations_with_replacement(range(inputs + 1), degree))
        else:
            terms = [(0,) * degree] + [
                (0,) * (degree - power) + (index,) * power
                for power in range(1, degree + 1)
                for index in range(1, inputs + 1)
            ]
        self.size = len(terms)
        factors = torch.tensor(terms if degree else [(0,)]).T.contiguous()
        self.register_buffer("factors", factors, persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        # With the batch axis last, picking factors copies whole rows.
        padded = functional.pad(inputs.T, (0, 0, 1, 0), value=1.0)
        first, *others = (padded.index_select(0, factor) for factor in self.factors)
        for other in others:
            first = first * other
        return first.T
