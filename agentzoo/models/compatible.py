"""The compatible critic: advantages as a linear function of the policy's scores."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from agentzoo.data.rollout import Rollout
from agentzoo.errors import NonFiniteError
from agentzoo.maths.linear import conjugate_gradient
from agentzoo.maths.lstd import lstd
from agentzoo.models.policy import Policy
from agentzoo.models.scores import log_probability, step_gradients
from agentzoo.system import require_memory

# Scores are made this many numbers at a time when only their sums are wanted.
_CHUNK = 1 << 20
_MOST_ATTEMPTS = 12
_LONGEST_FIRST_STEP = 0.03


class CompatibleCritic:
    """A(s, a) = score(s, a) @ w, on the steps of one rollout (Sutton et al. 2000).

    The w that fits the advantages is the natural gradient (Kakade 2002). `weights` says how much
    each step counts: see `step_weights`. By default they count alike.
    """

    def __init__(self, policy: Policy, rollout: Rollout, weights: Tensor | None = None) -> None:
        self.policy, self.rollout = policy, rollout
        weights = torch.ones_like(rollout.time) if weights is None else weights
        self.weights = weights / weights.sum()

    def scores(self) -> Tensor:
        """`[steps, policy size]`: the gradient of each step's log-probability."""
        size = 48.0 * len(self.rollout) * self.policy.size
        require_memory(size, "The scores of this batch", "Use a smaller batch or policy.")
        return torch.cat([scores for _, scores in self._score_chunks()])

    def segment_scores(self, weights: Tensor) -> Tensor:
        """`[segments, policy size]`: the sum of `weights * scores` over each segment."""
        segments = self.rollout.segments
        sums = weights.new_zeros(int(segments[-1]) + 1, self.policy.size)
        for rows, scores in self._score_chunks():
            sums.index_add_(0, segments[rows], scores * weights[rows, None])
        return sums

    def fit_lstd(
        self, features: Tensor, next_features: Tensor, gamma: float, lam: float, ridge: float
    ) -> Tensor:
        """w by LSTD-Q(lambda), beside a V that is linear in `features` (Peters and Schaal 2008)."""
        both = torch.cat([features, self.scores()], 1)
        solution = lstd(self.rollout, both, next_features, gamma, lam, ridge, self.weights)
        return solution[features.shape[1] :].float()

    def fit_advantages(self, advantages: Tensor, damping: float, steps: int) -> Tensor:
        """w by conjugate gradients, without forming the scores or the Fisher matrix.

        `damping` is relative to the Fisher matrix's mean diagonal.
        """
        along, back = self._products
        # The scores of different steps are uncorrelated, so this sum's norm estimates the trace.
        diagonal = back(self.weights.sqrt()).square().mean()
        size = advantages.abs().max().clamp(min=1e-30)

        def fisher_product(vector: Tensor) -> Tensor:
            return back(self.weights * along(vector)) + damping * diagonal * vector

        gradient = back(self.weights * advantages / size)
        return size * conjugate_gradient(fisher_product, gradient, steps)

    def step(self, direction: Tensor, target_kl: float, advantages: Tensor | None = None) -> Tensor:
        """Move the policy along `direction` by a mean KL of about `target_kl`; return the KL.

        Given `advantages`, it is TRPO's line search: the step must keep within `target_kl`, and
        raise the mean of the advantages weighted by each action's probability ratio.
        """
        rewards = self.rollout.rewards
        # Every step paid the same and nothing ended, so the direction is only rounding error. A
        # full-sized step along it would undo a policy that survives; under a cost, it explores.
        no_signal = (rewards == rewards[0]).all() and not self.rollout.terminated.any()
        if no_signal and rewards[0] > 0:
            return rewards.new_zeros(())
        if not direction.isfinite().all():
            raise NonFiniteError("The natural gradient is not finite")
        direction = direction / direction.abs().max().clamp(min=1e-30)
        curvature = self.weights @ self._products[0](direction).square()
        # No weight moves by more than 1, which matters once a softmax saturates.
        # The first batch comes before any statistics, which may then magnify every weight.
        normalizer = self.policy.normalizer
        unsettled = normalizer.adapts and not normalizer.sums.any()
        longest = _LONGEST_FIRST_STEP if unsettled and not no_signal else 1.0
        length = min(float((2 * target_kl / (curvature + 1e-12)).sqrt()), longest)
        start, observations = self.policy.vector(), self.rollout.observations
        with torch.no_grad():
            before = self.policy.distribution(observations)
            actions = self.rollout.actions
            shrinkage = 0.5 if advantages is None else 0.8
            for attempt in range(_MOST_ATTEMPTS):
                self.policy.set_vector(start + length * shrinkage**attempt * direction)
                after = self.policy.distribution(observations)
                kl = self.weights @ before.kl(after)
                if advantages is None and kl <= 1.5 * target_kl:
                    return kl
                if advantages is not None and kl <= target_kl:
                    gains = (
                        after.log_prob(actions) - before.log_prob(actions)
                    ).expm1() * advantages
                    if self.weights @ gains > 0:
                        return kl
        self.policy.set_vector(start)
        return torch.zeros_like(kl)

    @functools.cached_property
    def _products(self) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
        """`v -> scores @ v` and `u -> u @ scores`, each by one pass through the network."""
        parameters = list(self.policy.trainable().values())
        log_probs = self.policy.distribution(self.rollout.observations).log_prob(
            self.rollout.actions
        )

        # Dot products, since `grad_outputs` would import SymPy, which takes a third of a second.
        def back(u: Tensor, create_graph: bool = False) -> Tensor:
            pieces = torch.autograd.grad(
                log_probs @ u, parameters, None, True, create_graph, materialize_grads=True
            )
            return torch.cat([piece.reshape(-1) for piece in pieces])

        # `back` is linear in u, so differentiating it gives its transpose.
        probe = torch.zeros_like(log_probs, requires_grad=True)
        image = back(probe, create_graph=True)
        return lambda v: torch.autograd.grad(image @ v, probe, retain_graph=True)[0], back

    def _score_chunks(self) -> Iterator[tuple[slice, Tensor]]:
        rollout, count = self.rollout, max(1, _CHUNK // self.policy.size)
        for first in range(0, len(rollout), count):
            rows = slice(first, first + count)
            yield (
                rows,
                step_gradients(
                    self.policy, rollout.observations[rows], log_probability, rollout.actions[rows]
                ),
            )
