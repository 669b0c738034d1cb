"""Dynamic movement primitives (Ijspeert et al. 2002 and 2013), as open-loop policies."""

import math
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

import agentzoo as az

Output = Literal["position", "velocity", "acceleration"]
PerJoint = float | list[float]

_DAMPING, _STIFFNESS, _PHASE_DECAY = 25.0, 25.0 / 4, 4.0
# The best weights are in the hundreds, so the trainable ones are a hundredth of them.
WEIGHT_SCALE = 100.0
_LONGEST_STEP = 0.02  # Of the duration. The spring's integration needs it.


class Primitive(az.OpenLoop):
    """A spring that is pushed by weighted kernels, and so a motion that is linear in the weights.

    `push` is each kernel's force, or with `on_velocity` its speed, at each step of `dt`.
    """

    linear_in_weights = True
    free: Tensor
    """`[steps, joints]`: the action with no push."""
    response: Tensor
    """`[steps, kernels, joints]`: what each weight adds to that."""

    def build(
        self,
        spaces: az.Spaces,
        push: az.Array,
        dt: float,
        ends: tuple[PerJoint, PerJoint],
        output: Output,
        on_velocity: bool = False,
    ) -> None:
        try:
            start, goal = (np.broadcast_to(end, self.outputs).astype(float) for end in ends)
        except ValueError:
            raise az.UsageError(f"start and goal need one number, or {self.outputs}.") from None
        # With the goal at the start, the usual scale would silence the kernels.
        scale = WEIGHT_SCALE * np.where(goal != start, goal - start, 1.0)
        unit = _spring(np.pad(push, ((0, 0), (1, 0))), dt, on_velocity)
        self._positions = start + unit[:, :1] * (goal - start), unit[:, 1:, None] * scale
        order = ("position", "velocity", "acceleration").index(output)
        # It starts at rest, so the two positions before the first step are the start.
        unit = np.diff(np.pad(unit, ((order, 0), (0, 0))), order, axis=0) / dt**order
        free = (start if order == 0 else 0.0) + unit[:, :1] * (goal - start)
        centre, radius = spaces.actions.centre, spaces.actions.radius
        for name, values in (
            ("free", (free - centre) / radius),
            ("response", unit[:, 1:, None] * scale / radius),
        ):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.weight = nn.Parameter(torch.zeros(push.shape[1] * self.outputs))

    def table(self, weight: Tensor) -> Tensor:
        by_joint = weight.unflatten(-1, (-1, self.outputs))
        return self.free + torch.einsum("tkj,...kj->...tj", self.response, by_joint)

    def positions(self) -> az.Array:
        """`[steps, joints]`: where the primitive is after each step."""
        free, response = self._positions
        weights = self.weight.numpy(force=True).reshape(-1, self.outputs)
        motion: az.Array = free + (response * weights).sum(1)
        return motion

    def fit(self, demonstration: ArrayLike) -> None:
        """Set the weights whose `positions` come closest to `demonstration`, by least squares."""
        free, response = self._positions
        if np.size(demonstration) != free.size or len(np.asarray(demonstration)) != len(free):
            raise az.UsageError(f"A demonstration needs the shape {free.shape}: steps and joints.")
        gaps = np.reshape(demonstration, free.shape) - free
        weights = [
            np.linalg.lstsq(response[:, :, j], gaps[:, j], rcond=1e-7)[0]
            for j in range(self.outputs)
        ]
        self.weight.detach().copy_(torch.from_numpy(np.stack(weights, 1)).flatten())


class DiscreteDMP(Primitive):
    """Moves from `start` to `goal` in one unit of time, which is `steps` steps."""

    def __init__(
        self,
        blueprint: az.Blueprint,
        steps: az.Several,
        kernels: az.Several = 10,
        start: PerJoint = 0.0,
        goal: PerJoint = 1.0,
        output: Output = "acceleration",
        form: Literal[2013, 2002] = 2013,
    ) -> None:
        super().__init__(blueprint.spaces, blueprint.outputs, steps)
        az.require_memory(
            64.0 * steps * kernels * self.outputs, "This primitive", "Use fewer kernels."
        )
        if form == 2013:
            fading = phase = np.exp(-_PHASE_DECAY * np.arange(steps) / steps)
            centres = np.exp(-_PHASE_DECAY * np.linspace(0, 1, kernels))
        else:
            # The phase is a second spring, and its speed is what fades. It runs at half the pace,
            # or the kernels would all pass in the first half of the motion.
            phase = _spring(np.zeros((steps, 1)), 0.5 / steps, False)[:, 0]
            fading, centres = (
                np.diff(phase, prepend=0) * steps / WEIGHT_SCALE,
                np.linspace(0, 1, kernels),
            )
        gaps = np.diff(centres)
        shares = _shares(-(((phase[:, None] - centres) / np.append(gaps, gaps[-1])) ** 2))
        self.build(
            blueprint.spaces,
            fading[:, None] * shares,
            1 / steps,
            (start, goal),
            output,
            form == 2002,
        )


class RhythmicDMP(Primitive):
    """Swings around `goal`, once in every `period` steps, which is its unit of time."""

    def __init__(
        self,
        blueprint: az.Blueprint,
        steps: az.Count,
        period: az.Several = 50,
        kernels: az.Several = 8,
        amplitude: float = 1.0,
        goal: PerJoint = 0.0,
        output: Output = "position",
    ) -> None:
        super().__init__(blueprint.spaces, blueprint.outputs, steps)
        az.require_memory(
            64.0 * steps * kernels * self.outputs, "This primitive", "Use fewer kernels."
        )
        angles = 2 * math.pi * (np.arange(steps)[:, None] / period - np.arange(kernels) / kernels)
        shares = _shares(2.5 * kernels * (np.cos(angles) - 1))
        self.build(blueprint.spaces, amplitude * shares, 1 / period, (goal, goal), output)


def _shares(log_kernels: az.Array) -> az.Array:
    return torch.from_numpy(log_kernels).softmax(1).numpy()


def _spring(pushes: az.Array, dt: float, on_velocity: bool) -> az.Array:
    """The path under each column of pushes. The first has a goal of 1, and the others of 0."""
    goal = np.eye(1, pushes.shape[1])[0]
    position, speed, path = np.zeros_like(goal), np.zeros_like(goal), np.empty_like(pushes)
    parts = math.ceil(dt / _LONGEST_STEP)
    for step, push in enumerate(pushes):
        for _ in range(parts):
            speed += (
                dt
                / parts
                * (_DAMPING * (_STIFFNESS * (goal - position) - speed) + push * (not on_velocity))
            )
            position += dt / parts * (speed + push * on_velocity)
        path[step] = position
    return path


@az.hookimpl
def agentzoo_policies() -> dict[str, type[Primitive]]:
    return {"dmp": DiscreteDMP, "rhythmic_dmp": RhythmicDMP}
