"""Closed-loop policies and critics: a network, or a linear map on fixed features."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field
from torch import nn

import agentzoo as az

Degree = Annotated[az.Whole, Field(le=50)]
Bounds = list[tuple[float, float] | None] | None
"""A (low, high) for each column, or None for one that keeps the space's."""
Builder = Callable[..., nn.Module]


def mlp(blueprint: az.Blueprint) -> nn.Module:
    if not blueprint.net_arch and blueprint.policy is None:
        return linear(blueprint)
    b = blueprint
    if b.policy is None:
        # The last layer starts small, so that the first actions are unbiased.
        return az.Dense(b.inputs, b.net_arch, b.outputs, b.activation, b.initialization)
    critic = az.Dense(b.inputs, b.net_arch, b.outputs, b.activation, b.initialization, 1.0)
    # Without biases a tanh network is an odd function, and most values are closer to even.
    if b.initialization == "orthogonal":
        for layer in critic.layers[:-1]:
            nn.init.uniform_(layer.bias, -1, 1)
    return critic


def linear(blueprint: az.Blueprint) -> nn.Module:
    # On one-hot states a bias adds nothing, and noise on it would drown the states' own weights.
    if blueprint.spaces.observations.is_finite:
        return table(blueprint)
    return _linear_on(None, blueprint)


def polynomial(blueprint: az.Blueprint, degree: Degree = 2) -> nn.Module:
    return _linear_on(az.Polynomial(blueprint.inputs, degree), blueprint)


def fourier(blueprint: az.Blueprint, order: Degree = 3, bounds: Bounds = None) -> nn.Module:
    features = az.Cosines.fourier(blueprint.inputs, order)
    return _linear_on(features, blueprint, _bounds(blueprint, bounds))


def rbf(
    blueprint: az.Blueprint,
    per_axis: az.Several = 4,
    width: az.Positive = 0.7,
    bounds: Bounds = None,
) -> nn.Module:
    """`width` is in units of the gap between centres."""
    features = az.RadialBases(blueprint.inputs, per_axis, width)
    return _linear_on(features, blueprint, _bounds(blueprint, bounds))


def random(
    blueprint: az.Blueprint, count: az.Count = 64, bandwidth: az.Positive = 1.0
) -> nn.Module:
    return _linear_on(az.Cosines.random(blueprint.inputs, count, bandwidth), blueprint)


def table(
    blueprint: az.Blueprint, bins: az.Count | list[az.Count] = 6, bounds: Bounds = None
) -> nn.Module:
    """Continuous columns are cut into `bins`, and outliers go to the bins at the edges."""
    observations = blueprint.spaces.observations
    if blueprint.inputs != observations.size:
        raise az.UsageError(
            "A table critic holds V, and this algorithm needs Q. For a table of Q, use dqn."
        )
    if isinstance(bins, list) and len(bins) != observations.size:
        raise az.UsageError(f"bins needs one number, or {observations.size}.")
    cells = az.Cells.of(observations, np.broadcast_to(bins, observations.size))
    if blueprint.policy is not None:
        return az.LinearValue(cells)
    network = az.Table(cells, blueprint.outputs)
    network.bounds = _bounds(blueprint, bounds)
    return network


def _linear_on(
    features: az.Features | None, blueprint: az.Blueprint, bounds: az.Array | None = None
) -> nn.Module:
    if blueprint.policy is not None and features is not None:
        return az.LinearValue(features)
    network = az.Dense(blueprint.inputs, (), blueprint.outputs, features=features)
    network.bounds = bounds
    return network


def _bounds(blueprint: az.Blueprint, given: Bounds) -> az.Array:
    bounds = blueprint.spaces.observations.bounds()
    if given is None:
        return bounds
    if blueprint.policy is not None:
        raise az.UsageError("A critic reads the policy's normalised inputs, so it takes no bounds.")
    if len(given) != bounds.shape[1] or any(pair and pair[0] >= pair[1] for pair in given):
        raise az.UsageError(f"bounds needs {bounds.shape[1]} entries, each [low, high] or null.")
    for column, pair in enumerate(given):
        bounds[:, column] = pair or bounds[:, column]
    return bounds


_ON_FEATURES: dict[str, Builder] = {
    builder.__name__: builder for builder in (polynomial, fourier, rbf, random, table)
}


@az.hookimpl
def agentzoo_policies() -> dict[str, Builder]:
    return {"mlp": mlp, "linear": linear, **_ON_FEATURES}


@az.hookimpl
def agentzoo_critics() -> dict[str, Builder]:
    # Values are rarely linear in the state itself, so the linear critic has quadratic features.
    return {"mlp": mlp, "linear": polynomial, **_ON_FEATURES}
