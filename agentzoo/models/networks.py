"""Function approximators: dense networks."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.spaces import Array
from agentzoo.models.features import Features
from agentzoo.system import require_memory

Activation = Literal["tanh", "relu"]
Initialization = Literal["orthogonal", "uniform"]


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
        features: Features | None = None,
    ) -> None:
        super().__init__()
        self.features = features
        """What the first layer reads, if not the inputs themselves."""
        self.bounds: Array | None = None
        """`[2, inputs]`: what the normaliser maps onto the features' span; NaN to standardise."""
        self.sizes = (inputs if features is None else features.size, *hidden, outputs)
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
        if self.features is not None:
            inputs = self.features(inputs)
        for layer in self.layers:
            outputs = functional.linear(inputs, layer.weight, layer.bias)
            if trace is not None:
                trace.append((inputs, outputs))
            if layer is not self.layers[-1]:
                inputs = outputs.tanh() if self.activation == "tanh" else outputs.relu()
        return outputs
