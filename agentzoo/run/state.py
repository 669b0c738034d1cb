"""An algorithm's state, as JSON and named tensors.

No class is ever named in a file. An object is restored into the one that `setup` has made again.
"""

import copy
import enum
import logging
import random
import reprlib
import sys
from collections import deque
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.settings import Settings
from agentzoo.data.random import Random
from agentzoo.data.spaces import Actions, Observations, Spaces

Tensors = dict[str, Tensor]

_log = logging.getLogger("agentzoo")

_MODULES = "modules."
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_NOT_STATE = {*vars(nn.Module()), "updates", "built_in_modules_only", "device"}
# The core makes these again, or saves them itself.
_REMADE = (Settings, Spaces, Observations, Actions, Random, Algorithm, nn.Parameter)
_LIBRARIES = {*sys.stdlib_module_names, "torch", "numpy", "scipy", "gymnasium", "agentzoo"}


class _NotDataError(TypeError):
    pass


def capture(algorithm: Algorithm[Any]) -> tuple[dict[str, Any], Tensors]:
    """Attributes that are not data, such as functions, are left for `setup` to make again."""
    packer = _Packer(algorithm)
    return packer.attributes(algorithm, "attributes"), packer.tensors


def restore(algorithm: Algorithm[Any], attributes: dict[str, Any], tensors: Tensors) -> None:
    modules = {k.removeprefix(_MODULES): v for k, v in tensors.items() if k.startswith(_MODULES)}
    # The algorithm's own tensors may have appeared, gone or changed shape since `setup`.
    for name in algorithm._buffers.keys() - modules.keys() - algorithm._non_persistent_buffers_set:
        if attributes.get(name, ...) is None:
            setattr(algorithm, name, None)
    for name, value in modules.items():
        if "." not in name and name not in algorithm._parameters:
            algorithm.__dict__.pop(name, None)
            algorithm.register_buffer(name, value.to(algorithm.device, copy=True))
    algorithm.load_state_dict(modules)
    for name in ("num_timesteps", "num_updates"):
        if type(attributes[name]) is not int or attributes[name] < 0:
            raise ValueError(f"{name} is not a count")
    _Unpacker(tensors, algorithm.device).attributes(attributes, algorithm)


class _Packer:
    def __init__(self, algorithm: Algorithm[Any]) -> None:
        self.tensors = {_MODULES + name: value for name, value in algorithm.state_dict().items()}
        self._seen: set[int] = {id(module) for module in algorithm.modules()}

    def attributes(self, owner: Any, path: str) -> dict[str, Any]:
        emptied = {name: None for name, v in getattr(owner, "_buffers", {}).items() if v is None}
        packed = {}
        for name, value in (vars(owner) | emptied).items():
            if not _is_reserved(owner, name):
                try:
                    packed[name] = self.pack(value, f"{path}.{name}")
                except _NotDataError:
                    continue
        return packed

    def pack(self, value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self.tensors[path] = torch.from_numpy(np.array(value))
            return {"array" if isinstance(value, np.ndarray) else "scalar": path}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, enum.Enum):
            return {"member": value.name}
        if type(value) is Tensor:
            self.tensors[path] = value
            return {"tensor": path}
        if isinstance(value, dict):
            return {"dict": self.pack([list(pair) for pair in value.items()], path)}
        for kind in (deque, *_COLLECTIONS.values()):
            if isinstance(value, kind):
                items = [self.pack(item, f"{path}.{index}") for index, item in enumerate(value)]
                return {kind.__name__: items} | ({"maxlen": value.maxlen} if kind is deque else {})
        return self._object(value, path)

    def _object(self, value: Any, path: str) -> Any:
        if id(value) in self._seen or isinstance(value, _REMADE):
            raise _NotDataError
        if (state := _state_of(value)) is not None:
            return {"state": self.pack(state, path)}
        if not _is_helper(value):
            raise _NotDataError
        self._seen.add(id(value))
        return {"object": self.attributes(value, path)}


class _Unpacker:
    def __init__(self, tensors: Tensors, device: torch.device) -> None:
        self.tensors, self.device = tensors, device

    def attributes(self, packed: dict[str, Any], owner: Any) -> None:
        for name, item in packed.items():
            current = vars(owner).get(name)
            if _is_reserved(owner, name) or isinstance(current, _REMADE):
                raise ValueError(f"{name!r} is not an algorithm's state")
            try:
                value = self.unpack(item, current)
            except _NotDataError:
                _log.warning(
                    "%s was not restored: it holds an object that setup did not make.", name
                )
                continue
            if isinstance(owner, nn.Module):
                setattr(owner, name, value)
            else:
                vars(owner)[name] = value

    def unpack(self, packed: Any, current: Any) -> Any:
        """`current` is what `setup` made in this place, if anything."""
        match packed:
            case {"tensor": path}:
                value = self.tensors[path].to(self.device, copy=True)
                if isinstance(current, Tensor) and current.requires_grad:
                    current.detach().copy_(value)  # An optimiser holds this very tensor.
                    return current
                return value
            case {"array": path}:
                return self.tensors[path].numpy().copy()
            case {"scalar": path}:
                return self.tensors[path].numpy()[()]
            case {"dict": pairs}:
                return self._mapping(pairs["list"], current)
            case {"state": _} | {"object": _} | {"member": _} if current is None:
                raise _NotDataError
            case {"member": member} if isinstance(current, enum.Enum):
                return type(current)[member]
            case {"state": state}:
                _set_state(current, self.unpack(state, None))
                return current
            case {"object": attributes} if _is_helper(current):
                self.attributes(attributes, current)
                return current
            case {"deque": items, "maxlen": length}:
                return deque(self._items(items, current), length)
            case dict():
                [(kind, items)] = packed.items()
                build = getattr(current, "_make", _COLLECTIONS[kind])  # A named tuple stays one.
                return build(self._items(items, current))
        if isinstance(packed, list) or (isinstance(packed, str) and type(current) in (int, float)):
            raise ValueError(f"{reprlib.repr(packed)} cannot replace {current!r}")
        return packed

    def _items(self, items: list[Any], current: Any) -> list[Any]:
        made = dict(enumerate(current)) if isinstance(current, list | tuple | deque) else {}
        return [self.unpack(item, made.get(index)) for index, item in enumerate(items)]

    def _mapping(self, pairs: list[Any], current: Any) -> dict[Any, Any]:
        """A `defaultdict` or a `Counter` stays one."""
        made = current if isinstance(current, dict) else {}
        mapping = copy.copy(made)
        mapping.clear()
        for pair in pairs:
            key = self.unpack(pair["list"][0], None)
            mapping[key] = self.unpack(pair["list"][1], made.get(key))
        return mapping


def _is_reserved(owner: Any, name: str) -> bool:
    method = name.startswith("__") or callable(getattr(type(owner), name, None))
    return method or (isinstance(owner, Algorithm) and name in _NOT_STATE)


def _is_helper(value: Any) -> bool:
    """An instance of a class that a plugin defines, or a namespace; not a library's own object."""
    if not hasattr(value, "__dict__") or isinstance(value, type | enum.Enum):
        return False
    package = type(value).__module__.partition(".")[0]
    return isinstance(value, SimpleNamespace) or package not in _LIBRARIES


def _state_of(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.random.RandomState | torch.Generator):
        return value.get_state()
    if isinstance(value, random.Random):
        return value.getstate()
    keeps_state = hasattr(value, "load_state_dict") and not isinstance(value, type)
    return value.state_dict() if keeps_state else None


def _set_state(value: Any, state: Any) -> None:
    if isinstance(value, np.random.Generator):
        value.bit_generator.state = state
    elif isinstance(value, np.random.RandomState):
        value.set_state(state)
    elif isinstance(value, torch.Generator):
        value.set_state(state.cpu())
    elif isinstance(value, random.Random):
        value.setstate(state)
    else:
        value.load_state_dict(state)
