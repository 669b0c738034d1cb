"""A policy's network: a linear map, plus a small network for what that cannot express."""

from torch import Tensor, nn

import agentzoo as az


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.linear = az.Dense(inputs, (), outputs)
        self.correction = az.Dense(inputs, (width,), outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.linear(inputs) + self.correction(inputs)
        return outputs


def build_residual(blueprint: az.Blueprint, width: az.Count = 8) -> nn.Module:
    return Residual(blueprint.inputs, blueprint.outputs, width)
