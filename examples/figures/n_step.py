"""A2C's gradient on the scalar LQR against the n of its n-step target, with a poor critic."""

import numpy as np
import torch
from drawing import panels
from torch import Tensor, nn

from agentzoo import lab
from agentzoo.envs.own import LQR

GAMMA, GAIN, LOG_STD = 0.9, -0.15, -1.2
LOOKAHEADS = [1, 2, 4, 8, 16, 32]


class ShareOfValue(nn.Module):
    """The policy's true value, `-(p x**2 + c)`, with only a share of its curvature."""

    def __init__(self, inputs: int, outputs: int, share: float) -> None:
        super().__init__()
        # Those are the returns from x = 0, and from x**2 = 1 on average.
        low, high = (lab.solve_lqr(LQR(start=s), GAMMA, GAIN, LOG_STD).value for s in (0, 1))
        self.weight = nn.Parameter(torch.tensor([low, share * (high - low)], dtype=torch.float32))

    def forward(self, states: Tensor) -> Tensor:
        return self.weight[0] + self.weight[1] * states**2


def main() -> None:
    with panels("n_step", 2) as (left, right):
        for share in (0.25, 0.5, 1.0):
            results = [
                lab.measure_gradient(
                    "a2c",
                    episodes=[128],
                    repeats=60,
                    weights=[GAIN, 0, LOG_STD],
                    critic_updates=0,
                    target="both",
                    lookahead=n,
                    critic=ShareOfValue,
                    critic_options={"share": share},
                    rescale_values=False,
                )
                for n in LOOKAHEADS
            ]
            bias, variance = np.array([[one.bias[0], one.variance[0]] for one in results]).T
            print(share, "bias", bias.round(3), "variance", variance.round(3))
            left.plot(LOOKAHEADS, bias, "o-", label=f"critic with {share:.0%} of V's curvature")
            right.plot(LOOKAHEADS, variance, "o-")
        for axes, title in ((left, "Relative bias"), (right, "Relative variance")):
            axes.set(title=title, xlabel="n", xscale="log", ylim=(0, None))
            axes.set_xticks(LOOKAHEADS, map(str, LOOKAHEADS))
            axes.minorticks_off()
        left.legend()


if __name__ == "__main__":
    main()
