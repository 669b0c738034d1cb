"""What a registered policy or critic is told when it is asked for a network."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call
from torch import nn

from agentzoo.core.registry import Catalogue
from agentzoo.data.spaces import Spaces
from agentzoo.errors import UsageError, suggest
from agentzoo.models.networks import Activation, Initialization
from agentzoo.models.policy import Policy


@dataclass(frozen=True)
class Blueprint:
    """The network maps `[batch, inputs]` to `[batch, outputs]`.

    Its inputs are the flat, normalised observation; for a Q critic, the action follows it.
    """

    spaces: Spaces
    inputs: int
    outputs: int
    net_arch: tuple[int, ...]
    activation: Activation
    initialization: Initialization
    policy: Policy | None = None
    """For a critic: the policy that it judges."""


NetworkBuilder = Callable[..., nn.Module]
"""Called with a `Blueprint`, and with the user's options as keywords."""


def _as_function(builder: NetworkBuilder) -> NetworkBuilder:
    """pydantic checks the arguments of functions only, and a builder may be a class."""
    if not isinstance(builder, type):
        return builder

    def make(*arguments: Any, **options: Any) -> nn.Module:
        network: nn.Module = builder(*arguments, **options)
        return network

    make.__signature__ = inspect.signature(builder)  # type: ignore[attr-defined]
    make.__annotations__ = inspect.get_annotations(builder.__init__)  # type: ignore[misc]
    return make


def build_network(
    catalogue: Catalogue[NetworkBuilder], choice: Any, options: dict[str, Any], blueprint: Blueprint
) -> nn.Module:
    """`choice` is a registered name, or a class that takes the numbers of inputs and outputs."""
    if not isinstance(choice, str):
        made = choice(blueprint.inputs, blueprint.outputs, **options)
        if not isinstance(made, nn.Module):
            raise UsageError(f"The {catalogue.kind} {choice!r} did not make a torch module.")
        return made
    builder = catalogue[choice]
    if not options:
        return builder(blueprint)
    where = f"{catalogue.kind}_options for {choice!r}"
    known = list(inspect.signature(builder).parameters)[1:]
    for name in options:
        if name not in known:
            raise UsageError(f"{where} has no {name!r}. {suggest(name, known)}".strip())
    checked = validate_call(_as_function(builder), config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[call-overload]
    try:
        network: nn.Module = checked(blueprint, **options)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{where}: {first['loc'][0]} is wrong. {first['msg']}.") from None
    return network
