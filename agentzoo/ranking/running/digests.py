"""Short hashes that change when an algorithm, its settings or an env does."""

import ast
import functools
import hashlib
import inspect
import json
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from gymnasium.envs.registration import EnvSpec, load_env_creator

# Their behaviour goes with their version, which each result records, and for envs with the id.
_FRAMEWORKS = {"agentzoo", "gymnasium", "torch", *sys.stdlib_module_names}


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=_describe)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def env_digest(spec: EnvSpec) -> str:
    creator = spec.entry_point
    wrappers = [(wrapper.entry_point, wrapper.kwargs) for wrapper in spec.additional_wrappers]
    code = load_env_creator(creator) if isinstance(creator, str) else creator
    return digest(spec.id, spec.max_episode_steps, spec.kwargs, wrappers, code)


def plain(settings: dict[str, Any]) -> dict[str, Any]:
    """As JSON can hold them: a class or a function becomes its name."""
    converted: dict[str, Any] = json.loads(json.dumps(settings, default=_name))
    return converted


def _name(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    return getattr(value, "__qualname__", type(value).__qualname__)


def _describe(value: Any) -> Any:
    owners = value.__mro__ if isinstance(value, type) else [value] * inspect.isfunction(value)
    own = [o for o in owners if str(o.__module__).partition(".")[0] not in _FRAMEWORKS]
    return [_name(value), *map(_code_of, own)]


def _code_of(owner: Any) -> Any:
    """Its module's source; or, from a script or a notebook, its instructions and what they use."""
    module = sys.modules.get(owner.__module__)
    if owner.__module__ != "__main__" and str(getattr(module, "__file__", "")).endswith(".py"):
        return _source_of(module)
    found = [owner]
    parts: list[Any] = []
    for value in found:  # It grows.
        used: list[Any]
        if isinstance(value, type):
            used = [item for name, item in sorted(vars(value).items()) if name != "__firstlineno__"]
        else:
            parts += (code := list(_instructions(value.__code__)))
            names = [name for part in code if isinstance(part, tuple) for name in part[1]]
            used = [value.__globals__.get(name) for name in names if not name.startswith("__")]
            used += [*(value.__defaults__ or ()), *inspect.getclosurevars(value).nonlocals.values()]
        for item in used:
            item = inspect.unwrap(item) if inspect.isroutine(item) else item
            if isinstance(item, bool | int | float):
                parts.append(item)
            elif inspect.isfunction(item) or isinstance(item, type):
                found += [item] * (item.__module__ == owner.__module__ and item not in found)
    return parts


@functools.cache
def _source_of(module: Any) -> str:
    """Without comments and layout."""
    return ast.unparse(ast.parse(inspect.getsource(module)))


def _instructions(code: CodeType) -> Iterator[Any]:
    yield code.co_code.hex(), code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)
