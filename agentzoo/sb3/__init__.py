"""Every registered algorithm as a Stable-Baselines3 class."""

import functools
import inspect
from typing import Any

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.registry import algorithms, registry
from agentzoo.sb3.keywords import signature
from agentzoo.sb3.model import Model
from agentzoo.sb3.policy import ModelPolicy

__all__ = [
    "A2C",
    "CEM",
    "DDPG",
    "ENAC",
    "NAC",
    "REINFORCE",
    "FiniteDifference",
    "Model",
    "ModelPolicy",
    "algorithm",
]

_CLASS_NAMES = {"fd": "FiniteDifference"}


def algorithm(name: str) -> type[Model]:
    """The SB3 class of any registered algorithm."""
    return _adapt(registry().algorithms[name])


@functools.cache
def _adapt(kind: type[Algorithm[Any]]) -> type[Model]:
    keywords = signature(kind)

    def initialize(self: Model, *arguments: Any, **named: Any) -> None:
        Model.__init__(self, **_by_name(keywords, self, *arguments, **named))

    initialize.__signature__ = keywords  # type: ignore[attr-defined]
    members = {"kind": kind, "__init__": initialize, "__doc__": kind.__doc__}
    name = _CLASS_NAMES.get(kind.name, kind.name.upper())
    return type(name, (Model,), members | {"__module__": __name__})


def _by_name(keywords: inspect.Signature, /, *arguments: Any, **named: Any) -> dict[str, Any]:
    given = dict(keywords.bind(*arguments, **named).arguments)
    del given["self"]
    settings: dict[str, Any] = given.pop("settings", {})
    return given | settings


def __getattr__(name: str) -> type[Model]:
    """`from agentzoo.sb3 import PPO`, and so on for every other algorithm."""
    if name.isupper() and name.lower() in algorithms():
        return algorithm(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


REINFORCE = algorithm("reinforce")
A2C = algorithm("a2c")
DDPG = algorithm("ddpg")
NAC = algorithm("nac")
ENAC = algorithm("enac")
CEM = algorithm("cem")
FiniteDifference = algorithm("fd")
