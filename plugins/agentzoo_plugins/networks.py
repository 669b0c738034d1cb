"""The plain policies and critics: `mlp` and `linear`."""

from collections.abc import Callable

from torch import nn

from agentzoo import Blueprint, Dense, LinearValue, Whole, hookimpl


def mlp(blueprint: Blueprint) -> nn.Module:
    # A policy's last layer starts small, so that its first actions are unbiased.
    gain = 0.01 if blueprint.policy is None else 1.0
    b = blueprint
    return Dense(b.inputs, b.net_arch, b.outputs, b.activation, b.initialization, gain)


def linear_policy(blueprint: Blueprint) -> nn.Module:
    return Dense(blueprint.inputs, (), blueprint.outputs, initialization=blueprint.initialization)


def linear_critic(blueprint: Blueprint, degree: Whole = 2) -> nn.Module:
    """Linear in the polynomials of its inputs, up to `degree`."""
    return LinearValue(blueprint.inputs, degree)


@hookimpl
def agentzoo_policies() -> dict[str, Callable[..., nn.Module]]:
    return {"mlp": mlp, "linear": linear_policy}


@hookimpl
def agentzoo_critics() -> dict[str, Callable[..., nn.Module]]:
    return {"mlp": mlp, "linear": linear_critic}
