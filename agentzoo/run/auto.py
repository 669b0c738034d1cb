"""`auto`: chooses an algorithm, and says why."""

import sys
from typing import Any

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.registry import registry
from agentzoo.core.validation import Layer
from agentzoo.envs.source import EnvSource
from agentzoo.models.lookup import OpenLoop
from agentzoo.run.configs import read_shipped
from agentzoo.zoo_folder import ZOO_FOLDER

_MOST_TABLE_ENTRIES = 5000
# Up to here, all the quadratic terms of the observation fit in a linear critic.
_MOST_INPUTS_FOR_FEATURES = 26


def choose(source: EnvSource, given: list[Layer]) -> tuple[type[Algorithm[Any]], list[Layer]]:
    """The algorithm, and settings that go between its zoo config and the user's."""
    policy = next(
        (layer.values["policy"] for layer in reversed(given) if "policy" in layer.values), None
    )
    fastest = (
        read_shipped(ZOO_FOLDER / "auto.yaml", source).get(source.id) if policy is None else None
    )
    if fastest:
        name, settings = fastest.pop("algorithm"), fastest
        reason = f"it is the zoo's fastest way to the reference score on {source.id}"
    else:
        name, settings, reason = _by_rule(source, policy)
    print(f"auto chose {name}: {reason}.", file=sys.stderr)
    return registry().algorithms[name], [Layer(settings, "auto")]


def _by_rule(source: EnvSource, policy: Any) -> tuple[str, dict[str, Any], str]:
    observations, actions = source.spaces.observations, source.spaces.actions
    builder = registry().policies[policy] if isinstance(policy, str) else policy
    if isinstance(builder, type) and issubclass(builder, OpenLoop):
        if builder.linear_in_weights:
            return (
                "enac",
                {},
                "an open-loop policy has scores, but its state gives no value features",
            )
        return "cem", {}, "this policy's motion bends too sharply with its weights for a gradient"
    small = observations.is_finite and observations.size * actions.outputs <= _MOST_TABLE_ENTRIES
    small &= actions.size == 1
    if small and actions.kind == "discrete" and policy in (None, "table"):
        return "dqn", {"policy": "table"}, "there are few enough states and actions to try them all"
    if (
        observations.size <= _MOST_INPUTS_FOR_FEATURES
        and isinstance(policy, str)
        and policy != "mlp"
    ):
        return (
            "nac",
            {},
            "the policy has scores, and quadratic value features are few enough to fit",
        )
    if observations.size <= _MOST_INPUTS_FOR_FEATURES and policy is None:
        settings = {"net_arch": [32], "critic": "mlp"}
        return (
            "nac",
            settings,
            "the policy has scores, and a small network can learn value features",
        )
    return (
        "ppo",
        {},
        "the policy or its input is large, so plain gradients cost far less than natural ones",
    )
