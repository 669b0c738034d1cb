"""Exact vanilla and natural gradients, until the return is within 1% of the optimum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from drawing import panels
from scipy.linalg import solve_discrete_are

from agentzoo import Array, lab
from agentzoo.envs.own import LQR, FiniteMDP


class Problem(NamedTuple):
    solve: Callable[[Array], lab.Solution]
    first: list[float]
    optimum: float
    gamma: float
    rates: tuple[float, float]
    """The step sizes of the vanilla and the natural gradient."""


def two_state(gamma: float, start: list[float]) -> Problem:
    """The weights are the logits of staying in each state."""
    task, staying = FiniteMDP(start=start), np.eye(4)[:, ::2]
    return Problem(
        lambda theta: lab.solve_mdp(task, gamma, staying @ theta).through(staying),
        [1.4, -2.2],
        2 * (gamma * start[0] + start[1]) / (1 - gamma),
        gamma,
        (0.1, 0.1),
    )


def regulator(task: LQR, first: list[float], natural_rate: float, gamma: float = 0.9) -> Problem:
    """The weights are the gain and the log of the noise."""
    m = task.b.shape[1]
    costs = solve_discrete_are(gamma**0.5 * task.a, gamma**0.5 * task.b, task.q, task.r)
    return Problem(
        lambda theta: lab.solve_lqr(task, gamma, theta[:-m], theta[-m:]),
        first,
        -np.trace(costs @ (task.start + gamma / (1 - gamma) * task.noise)),
        gamma,
        (0.1, natural_rate),
    )


LQR_3D = LQR(
    a=[[0.9, 0.3, 0], [0, 0.8, 0.2], [0.1, 0, 0.7]],
    b=[[0, 0.2], [1, 0], [0.3, 0.8]],
    q=np.diag([1, 0.5, 0.2]),
    r=np.diag([0.3, 0.6]),
    start=np.diag([2, 0.5, 0.1]),
)
PROBLEMS = {
    "Two states, with a plateau": two_state(0.99, [1, 0]),
    "Two states": two_state(0.9, [0.8, 0.2]),
    "Scalar LQR": regulator(LQR(), [-0.15, -1.2], 5),
    "3-d LQR": regulator(LQR_3D, [-0.2, -0.3, 0, -0.1, 0, -0.2, -0.7, -0.4], 3),
}


def climb(problem: Problem, natural: bool, kl: float | None = None, most: int = 20_000) -> Array:
    """The return before each step and after the last. With `kl`, each step has that mean KL."""
    theta, returns = np.array(problem.first), []
    for _ in range(most + 1):
        solution = problem.solve(theta)
        returns.append(solution.value)
        if problem.optimum - solution.value <= 0.01 * abs(problem.optimum):
            break
        direction = solution.natural_gradient if natural else solution.gradient
        rate = problem.rates[natural]
        if kl is not None:
            rate = np.sqrt(2 * kl / ((1 - problem.gamma) * direction @ solution.fisher @ direction))
        theta += rate * direction
    return np.array(returns)


def main() -> None:
    with panels("natural_gradient", len(PROBLEMS)) as row:
        for axes, (title, problem) in zip(row, PROBLEMS.items(), strict=True):
            for natural, name in enumerate(("vanilla", "natural")):
                returns = climb(problem, bool(natural))
                count = len(returns) - 1
                label = f"{name}: {count if count < 20_000 else 'stuck'}"
                axes.plot(returns, label=label)
                with_kl = len(climb(problem, bool(natural), kl=0.01)) - 1
                print(f"{title}, {label} (return {returns[-1]:.4g}); by KL: {with_kl}")
            axes.axhline(problem.optimum, color="grey", linestyle=":")
            axes.set_xscale("symlog", linthresh=1, linscale=0.5)
            axes.set(title=title, xlabel="iterations", xlim=(0, None))
            axes.legend(
                loc="upper center",
                bbox_to_anchor=(0.5, -0.17),
                ncols=2,
                columnspacing=1,
                handlelength=1,
            )
        row[0].set_ylabel("discounted return")


if __name__ == "__main__":
    main()
