"""One gradient for each step, in closed form for the built-in networks."""

from collections.abc import Callable

import torch
from torch import Tensor

from agentzoo.models.distributions import Distribution
from agentzoo.models.heads import Gaussian
from agentzoo.models.lookup import Lookup, Table
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy

Objective = Callable[[Distribution, Tensor], Tensor]
"""One number for each row, from the policy's distribution and a row of extra data."""


def step_gradients(
    policy: Policy, observations: Tensor, objective: Objective, data: Tensor
) -> Tensor:
    """`[steps, policy size]`: the gradient of each row's objective."""
    if not policy.has_compiled_twin:
        return _by_vmap(policy, observations, objective, data)
    network, head, inputs = policy.network, policy.head, policy.normalizer(observations)
    trace: list[tuple[Tensor, Tensor]] = []
    outputs = network(inputs, trace) if isinstance(network, Dense) else network(inputs)
    sources = [layer_outputs for _, layer_outputs in trace] or [outputs]
    layers = len(sources)
    if isinstance(head, Gaussian) and head.source == "free":
        sources.append(head.level.expand_as(outputs))
        distribution: Distribution = head.distribution(outputs, sources[-1])
    else:
        distribution = head.distribution(outputs)
    gradients = torch.autograd.grad(
        objective(distribution, data).sum(), sources, materialize_grads=True
    )
    pieces = [_through_lookup(network, inputs, gradients[0])] if isinstance(network, Lookup) else []
    # A layer's gradient is the outer product of the gradient at its output with its input.
    for (layer_inputs, _), gradient in zip(trace, gradients, strict=False):
        pieces += [(gradient[:, :, None] * layer_inputs.detach()[:, None, :]).flatten(1), gradient]
    return torch.cat([*pieces, *gradients[layers:]], 1)


def log_probability(distribution: Distribution, actions: Tensor) -> Tensor:
    return distribution.log_prob(actions)


def _through_lookup(network: Lookup, inputs: Tensor, gradient: Tensor) -> Tensor:
    if type(network) is Table:
        indicators: Tensor = network.cells(inputs)
        return (indicators[:, :, None] * gradient[:, None, :]).flatten(1)
    jacobian = torch.func.jacfwd(network.table)(network.weight.detach())
    return torch.einsum("so,sod->sd", gradient, jacobian[network.cells.index(inputs)])


def _by_vmap(policy: Policy, observations: Tensor, objective: Objective, data: Tensor) -> Tensor:
    def one_row(vector: Tensor, observation: Tensor, datum: Tensor) -> Tensor:
        with policy.using(vector):
            return objective(policy.distribution(observation[None]), datum[None])[0]

    each = torch.func.vmap(torch.func.grad(one_row), in_dims=(None, 0, 0), randomness="same")
    gradients: Tensor = each(policy.vector(), observations, data)
    return gradients
