"""Coupled oscillators, as an open-loop policy for gaits."""

import math

import torch
from torch import Tensor, nn

import agentzoo as az

# A small offset already bends a gait into a circle, so exploration must move it less than the rest.
OFFSET_SCALE = 0.05


class Oscillators(az.OpenLoop):
    """Each joint is `offset + amplitude * sin(phase)`, and each phase pulls on the others.

    The weights are: the log of the frequency, in units of one turn in `period` steps; each joint's
    offset, in units of `OFFSET_SCALE`; its amplitude and its first phase; and with `coupled`, each
    pair's coupling and lag.
    """

    def __init__(
        self,
        blueprint: az.Blueprint,
        steps: az.Count,
        period: az.Positive = 50.0,
        coupled: bool = True,
    ) -> None:
        super().__init__(blueprint.spaces, blueprint.outputs, steps)
        joints = self.outputs
        self.rate, self.coupled = 2 * math.pi / period, coupled and joints > 1
        self.sizes = [1, joints, joints, joints, *[joints * joints] * (2 * self.coupled)]
        self.weight = nn.Parameter(torch.zeros(sum(self.sizes)))
        self.weight.detach().split(self.sizes)[2].fill_(1.0)

    def table(self, weight: Tensor) -> Tensor:
        log_frequency, offset, amplitude, phase, *pairs = weight.split(self.sizes, -1)
        advance = self.rate * log_frequency.clamp(max=5.0).exp()
        times = torch.arange(self.steps, device=weight.device)[:, None]
        # The common advance cancels in the differences, so only the rest is integrated.
        drifts = self._drifts(phase, *pairs) if self.coupled else phase[..., None, :]
        phases = drifts + advance[..., None] * times
        swing = amplitude[..., None, :] * phases.sin()
        motion: Tensor = OFFSET_SCALE * offset[..., None, :] + swing
        return motion

    def _drifts(self, phase: Tensor, coupling: Tensor, lag: Tensor) -> Tensor:
        square = (self.outputs, self.outputs)
        others = 1 - torch.eye(self.outputs, device=phase.device)
        coupling, lag = (
            self.rate * others * coupling.unflatten(-1, square),
            lag.unflatten(-1, square),
        )
        history = [phase]
        for _ in range(self.steps - 1):
            phase = phase + (coupling * (phase[..., None, :] - phase[..., None] - lag).sin()).sum(
                -1
            )
            history.append(phase)
        return torch.stack(history, -2)


@az.hookimpl
def agentzoo_policies() -> dict[str, type[Oscillators]]:
    return {"oscillator": Oscillators}
