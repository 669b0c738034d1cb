"""Linear solvers. None forms a matrix larger than its input needs."""

from collections.abc import Callable

import torch
from torch import Tensor

_TINY = 1e-30


def ridge_solve(matrix: Tensor, right: Tensor, ridge: float) -> Tensor:
    """Solve with `ridge` times the mean size of the diagonal added to it."""
    penalty = ridge * matrix.diagonal().abs().mean() + _TINY
    identity = torch.eye(len(matrix), dtype=matrix.dtype, device=matrix.device)
    solution: Tensor = torch.linalg.solve(matrix + penalty * identity, right)
    return solution


def regress(
    rows: Tensor, targets: Tensor, ridge: float, instruments: Tensor | None = None
) -> Tensor:
    """The w for which `rows @ w` fits `targets`, in float64.

    Residuals are made orthogonal to `instruments`; by default the rows, which is least squares.
    With fewer rows than unknowns it solves the dual form, which is rows x rows.
    """
    rows, targets = rows.double(), targets.double()
    instruments = rows if instruments is None else instruments.double()
    if rows.shape[0] < rows.shape[1]:
        return instruments.T @ ridge_solve(rows @ instruments.T, targets, ridge)
    return ridge_solve(instruments.T @ rows, instruments.T @ targets, ridge)


def conjugate_gradient(product: Callable[[Tensor], Tensor], right: Tensor, steps: int) -> Tensor:
    """Solve `product(x) = right`, for a symmetric positive-definite `product`."""
    solution, residual, direction = torch.zeros_like(right), right, right
    norm = first_norm = residual @ residual
    for _ in range(steps):
        if norm <= 1e-12 * first_norm:
            break
        image = product(direction)
        length = norm / (direction @ image + _TINY)
        solution, residual = solution + length * direction, residual - length * image
        norm, previous_norm = residual @ residual, norm
        direction = residual + norm / previous_norm * direction
    return solution


def unit(vector: Tensor) -> Tensor:
    """`vector`'s direction in float32, or zeros. One huge gradient would stall Adam for long."""
    vector = vector.double()
    direction: Tensor = vector / vector.norm().clamp(min=1e-300)
    return direction.float()
