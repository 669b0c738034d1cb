"""Turns layers of raw settings into validated ones, or into one message that names the mistake."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import ValidationError

from agentzoo.core.settings import Settings
from agentzoo.errors import UsageError, suggest

S = TypeVar("S", bound=Settings)

_KNOTS_FOR_A_FUNCTION = 101
_MOST_KNOTS = 10_000


class Layer(NamedTuple):
    """Some settings, and where they came from, such as a file's name."""

    values: Mapping[str, Any]
    origin: str = ""


def validate(kind: type[S], algorithm: str, layers: Iterable[Layer]) -> S:
    """Later layers win."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for layer in layers:
        for choice in ("policy", "critic", "optimizer"):
            # Options belong to the choice that they were given with.
            if choice in layer.values and repr(layer.values[choice]) != repr(values.get(choice)):
                values.pop(f"{choice}_options", None)
        values.update(layer.values)
        origins.update(dict.fromkeys(layer.values, f"{layer.origin}: " if layer.origin else ""))

    known = [name for name in kind.model_fields if name != "schedules"]
    for name in values:
        if name not in known:
            hint = suggest(str(name), known, most_listed=100)
            raise UsageError(f"{origins[name]}{algorithm} has no setting {name!r}. {hint}")
        # Pydantic would take true for 1.0.
        if isinstance(values[name], bool) and kind.model_fields[name].annotation is float:
            raise UsageError(f"{origins[name]}{name} cannot be {values[name]}. It is a number.")

    schedules = {name: knots for name in values if (knots := _knots(kind, name, values[name]))}
    firsts = values | {name: knots[0] for name, knots in schedules.items()}
    try:
        for name, knots in schedules.items():
            # A schedule may run down to 0, even for a setting that must otherwise be positive.
            ending = [0.0] if len(knots) > 1 and knots[-1] == 0 else []
            checked = knots[: len(knots) - len(ending)]
            schedules[name] = [getattr(kind(**firsts | {name: k}), name) for k in checked] + ending
        varying = {name: tuple(knots) for name, knots in schedules.items() if len(set(knots)) > 1}
        return kind(**firsts, schedules=varying)
    except ValidationError as error:
        raise UsageError(_explain(error, algorithm, origins)) from None


def _knots(kind: type[Settings], name: str, value: Any) -> list[Any]:
    """A schedule's values. A function is of the share of the budget that is left, as in SB3."""
    if kind.model_fields[name].annotation is not float:
        return []
    if callable(value) and not isinstance(value, type):
        return [value(left) for left in np.linspace(1, 0, _KNOTS_FOR_A_FUNCTION).tolist()]
    return list(value) if isinstance(value, list | tuple) and len(value) <= _MOST_KNOTS else []


def _explain(error: ValidationError, algorithm: str, origins: dict[str, str]) -> str:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not first["loc"]:
        return f"The settings of {algorithm} conflict: {reason}."
    name, given = str(first["loc"][0]), first["input"]
    message = f"{origins.get(name, '')}{name} cannot be {reprlib.repr(given)}. {reason}."
    if first["type"] == "literal_error" and isinstance(given, str):
        choices = first["ctx"]["expected"].split("'")[1::2]
        for nearest in difflib.get_close_matches(given.lower()[:200], choices, n=1):
            message += f" Did you mean {nearest!r}?"
    return message
