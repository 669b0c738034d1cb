"""The discounted return of a policy, its gradient and its Fisher matrix, in closed form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, solve_discrete_lyapunov
from torch import Tensor

from agentzoo.data.spaces import Array
from agentzoo.envs.own import LQR, FiniteMDP
from agentzoo.errors import UsageError
from agentzoo.models.heads import Deterministic, Gaussian, Softmax
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy
from agentzoo.system import require_memory

# A direction whose Fisher information is below this share of the largest changes no action.
_FLAT = 1e-12


@dataclass(frozen=True)
class Solution:
    """For an endless horizon, with step t weighted by `gamma**t`."""

    value: float
    gradient: Array
    fisher: Array | None
    """None for a deterministic policy."""

    @property
    def natural_gradient(self) -> Array:
        natural: Array = self._inverse() @ self.gradient
        return natural

    def without_flat_parts(self, vectors: Array) -> Array:
        """`vectors`, less what changes no action, such as a constant on one state's logits."""
        projected: Array = vectors @ self._inverse() @ np.asarray(self.fisher)
        return projected

    def _inverse(self) -> Array:
        if self.fisher is None:
            raise UsageError("A deterministic policy has no natural gradient.")
        return np.linalg.pinv(self.fisher, _FLAT, hermitian=True)

    def through(self, jacobian: Array) -> "Solution":
        """In other weights. `jacobian[i, j]` is the slope of weight i in the new weight j."""
        fisher = None if self.fisher is None else jacobian.T @ self.fisher @ jacobian
        return Solution(self.value, self.gradient @ jacobian, fisher)


def solve_mdp(task: FiniteMDP, gamma: float, logits: ArrayLike) -> Solution:
    """For a softmax of `[states, actions]` logits. The weights are those, row by row."""
    n, m = task.rewards.shape
    require_memory(32.0 * (n * m) ** 2, "This Fisher matrix", "Use a smaller MDP.")
    logits = np.reshape(logits, (n, m)).astype(float)
    policy = np.exp(logits - logits.max(1, keepdims=True))
    policy /= policy.sum(1, keepdims=True)
    onward = gamma * task.transitions * (task.terminal <= 0)
    visits = np.linalg.inv(np.eye(n) - np.einsum("sa,sat->st", policy, onward))
    values = visits @ (policy * task.rewards).sum(1)
    q = task.rewards + onward @ values
    # Summing differences keeps these exact where one action has nearly all the probability.
    advantages = np.einsum("sb,sab->sa", policy, q[:, :, None] - q[:, None])
    scores = np.einsum("sc,acb->sab", policy, np.eye(m)[:, None] - np.eye(m))
    shares = (task.start @ visits)[:, None] * policy
    fisher = np.zeros((n, m, n, m))
    fisher[range(n), :, range(n)] = shares[:, :, None] * scores
    return Solution(
        float(task.start @ values), (shares * advantages).ravel(), fisher.reshape(n * m, -1)
    )


def solve_lqr(
    task: LQR, gamma: float, gain: ArrayLike, log_std: ArrayLike | None = None
) -> Solution:
    """For `u = gain @ x` plus Gaussian noise. An extra last column of `gain` is a bias.

    The weights are the gain, row by row, and then `log_std`, without which there is no noise.
    """
    n, m = task.b.shape
    k = np.reshape(gain, (m, -1)).astype(float)
    # A bias is the gain on one more coordinate, which stays at 1.
    one = np.eye(k.shape[1] - n)
    a, b = block_diag(task.a, one), np.pad(task.b, ((0, len(one)), (0, 0)))
    q, r = block_diag(task.q + task.q.T, 0 * one) / 2, (task.r + task.r.T) / 2
    variances = np.zeros(m) if log_std is None else np.exp(2 * np.ravel(log_std).astype(float))
    closed = a + b @ k
    if gamma * np.abs(np.linalg.eigvals(closed)).max() ** 2 >= 1:
        raise UsageError(
            "Under this policy the state grows faster than gamma shrinks it, so the return has "
            "no gradient. Give weights that stabilise it."
        )
    start, steps = block_diag(task.start, one), 1 / (1 - gamma)
    shocks = block_diag(task.noise, 0 * one) + b * variances @ b.T
    costs = solve_discrete_lyapunov(gamma**0.5 * closed.T, q + k.T @ r @ k)
    moment = solve_discrete_lyapunov(gamma**0.5 * closed, start + gamma * steps * shocks)
    value = -np.trace(costs @ (start + gamma * steps * shocks)) - steps * r.diagonal() @ variances
    gradient = -2 * ((r @ k + gamma * b.T @ costs @ closed) @ moment).ravel()
    if log_std is None:
        return Solution(float(value), gradient, None)
    of_noise = -2 * steps * variances * (r + gamma * b.T @ costs @ b).diagonal()
    fisher = block_diag(np.kron(np.diag(1 / variances), moment), 2 * steps * np.eye(m))
    return Solution(float(value), np.concatenate([gradient, of_noise]), fisher)


def solve(task: FiniteMDP | LQR, gamma: float, policy: Policy) -> Solution:
    """For an agent's policy, in the order of `policy.vector()`."""
    if not 0 <= gamma < 1:
        raise UsageError("The exact gradient is for an endless horizon, so gamma must be below 1.")
    require_memory(32.0 * policy.size**2, "This Fisher matrix", "Use a smaller policy.")
    size = policy.spaces.observations.size
    states = torch.eye(size + 1, size, device=policy.device)
    if isinstance(task, FiniteMDP):
        if type(policy.head) is not Softmax:
            raise UsageError(
                "A greedy policy's return changes in jumps, so it has no gradient on a finite "
                "MDP. Use an LQR."
            )
        logits, jacobian = _with_slopes(policy, lambda: policy.outputs(states[:-1]).flatten())
        return solve_mdp(task, gamma, logits).through(jacobian)

    network, head = policy.network, policy.head
    linear = type(network) is Dense and network.features is None and len(network.layers) == 1
    if not linear or not (
        isinstance(head, Deterministic) or (isinstance(head, Gaussian) and head.source != "state")
    ):
        raise UsageError(
            "On an LQR the exact gradient is known only for policy='linear', with noise that "
            "does not depend on the state."
        )

    def coefficients() -> Tensor:
        means = policy.outputs(states)
        parts = [torch.cat([means[:-1] - means[-1], means[-1:]]).T.flatten()]
        if isinstance(head, Gaussian):
            parts.append(head.distribution(means).log_std)
        return torch.cat(parts)

    values, jacobian = _with_slopes(policy, coefficients)
    gain, log_std = np.split(values, [(size + 1) * task.b.shape[1]])
    return solve_lqr(task, gamma, gain, log_std if len(log_std) else None).through(jacobian)


def _with_slopes(policy: Policy, compute: Callable[[], Tensor]) -> tuple[Array, Array]:
    """What `compute` gives, and its Jacobian in the policy's weights."""

    def at(vector: Tensor) -> Tensor:
        with policy.using(vector):
            return compute()

    jacobian = torch.autograd.functional.jacobian(at, policy.vector())
    return compute().double().numpy(force=True), jacobian.double().numpy(force=True)
