"""The compatible critic: advantages as a linear function of the policy's scores."""

import functools
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from agentzoo.data.rollout import Rollout
from agentzoo.errors import NonFiniteError
from agentzoo.maths.linear import conjugate_gradient
from agentzoo.maths.lstd import lstd
from agentzoo.models.distributions import Normal
from agentzoo.models.heads import Gaussian
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy
from agentzoo.system import require_memory

# Scores are made this many numbers at a time when only their sums are wanted.
_CHUNK = 1 << 20
_MOST_HALVINGS = 12


class CompatibleCritic:
    """A(s, a) = score(s, a) @ w, on the steps of one rollout (Sutton et al. 2000).

    The w that fits the advantages is the natural gradient (Kakade 2002). `weights` says how much
    each step counts: see `step_weights`.
    """

    def __init__(self, policy: Policy, rollout: Rollout, weights: Tensor) -> None:
        self.policy, self.rollout = policy, rollout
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

    def step(self, direction: Tensor, target_kl: float) -> Tensor:
        """Move the policy along `direction` by a mean KL of about `target_kl`; return the KL."""
        if not direction.isfinite().all():
            raise NonFiniteError("The natural gradient is not finite")
        direction = direction / direction.abs().max().clamp(min=1e-30)
        curvature = self.weights @ self._products[0](direction).square()
        # No weight moves by more than 1, which matters once a softmax saturates.
        length = min(float((2 * target_kl / (curvature + 1e-12)).sqrt()), 1.0)
        start, observations = self.policy.vector(), self.rollout.observations
        with torch.no_grad():
            before = self.policy.distribution(observations)
            if isinstance(before, Normal):
                before.log_std = before.log_std.clone()
            for halvings in range(_MOST_HALVINGS):
                self.policy.set_vector(start + length / 2**halvings * direction)
                kl = self.weights @ before.kl(self.policy.distribution(observations))
                if kl <= 1.5 * target_kl:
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

        def back(u: Tensor, create_graph: bool = False) -> Tensor:
            pieces = torch.autograd.grad(
                log_probs, parameters, u, True, create_graph, materialize_grads=True
            )
            return torch.cat([piece.reshape(-1) for piece in pieces])

        # `back` is linear in u, so differentiating it gives its transpose.
        probe = torch.zeros_like(log_probs, requires_grad=True)
        image = back(probe, create_graph=True)
        return lambda v: torch.autograd.grad(image, probe, v, retain_graph=True)[0], back

    def _score_chunks(self) -> Iterator[tuple[slice, Tensor]]:
        closed_form = type(self.policy.network) is Dense and all(
            parameter.requires_grad for parameter in self.policy.parameters()
        )
        scores = _dense_scores if closed_form else _any_scores
        count = max(1, _CHUNK // self.policy.size)
        for first in range(0, len(self.rollout), count):
            rows = slice(first, first + count)
            yield (
                rows,
                scores(self.policy, self.rollout.observations[rows], self.rollout.actions[rows]),
            )


def _dense_scores(policy: Policy, observations: Tensor, actions: Tensor) -> Tensor:
    """A layer's score is the outer product of the gradient at its output with its input."""
    trace: list[tuple[Tensor, Tensor]] = []
    distribution = policy.head.distribution(policy.network(policy.normalizer(observations), trace))
    sources = [outputs for _, outputs in trace]
    if isinstance(distribution, Normal) and isinstance(policy.head, Gaussian):
        distribution.log_std = policy.head.log_std.expand_as(distribution.mean)
        sources.append(distribution.log_std)
    gradients = torch.autograd.grad(distribution.log_prob(actions).sum(), sources)
    pieces = []
    for (inputs, _), gradient in zip(trace, gradients, strict=False):
        pieces += [(gradient[:, :, None] * inputs.detach()[:, None, :]).flatten(1), gradient]
    return torch.cat([*pieces, *gradients[len(trace) :]], 1)


def _any_scores(policy: Policy, observations: Tensor, actions: Tensor) -> Tensor:
    def log_prob(vector: Tensor, observation: Tensor, action: Tensor) -> Tensor:
        with policy.using(vector):
            return policy.distribution(observation[None]).log_prob(action[None])[0]

    scores: Tensor = torch.func.vmap(torch.func.grad(log_prob), in_dims=(None, 0, 0))(
        policy.vector(), observations, actions
    )
    return scores
