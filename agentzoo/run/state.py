"""An algorithm's state, as JSON and named tensors."""

from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agentzoo.core.algorithm import Algorithm

Tensors = dict[str, Tensor]

_MODULES = "modules."
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple}


class _NotDataError(TypeError):
    pass


def capture(algorithm: Algorithm[Any]) -> tuple[dict[str, Any], Tensors]:
    """Attributes that are not data, such as functions, are left for `setup` to make again."""
    tensors = {_MODULES + name: value for name, value in algorithm.state_dict().items()}
    attributes = {}
    for name, value in vars(algorithm).items():
        if name.startswith("_") or name in ("training", "updates", "built_in_modules_only"):
            continue
        try:
            attributes[name] = _pack(_state_of(value), f"attributes.{name}", tensors)
        except _NotDataError:
            continue
    return attributes, tensors


def restore(algorithm: Algorithm[Any], attributes: dict[str, Any], tensors: Tensors) -> None:
    modules = {k.removeprefix(_MODULES): v for k, v in tensors.items() if k.startswith(_MODULES)}
    for name, value in modules.items():
        # The algorithm's own tensors may have appeared, or changed shape, since `setup`.
        if "." not in name and name not in algorithm._parameters:
            algorithm.__dict__.pop(name, None)
            algorithm.register_buffer(name, value.to(algorithm.device, copy=True))
    algorithm.load_state_dict(modules)
    for name, packed in attributes.items():
        if name.startswith("_") or callable(getattr(type(algorithm), name, None)):
            raise ValueError(f"{name!r} is not an algorithm's state")
        value, current = _unpack(packed, tensors, algorithm.device), vars(algorithm).get(name)
        if isinstance(current, np.random.Generator):
            current.bit_generator.state = value
        elif isinstance(current, torch.Generator):
            current.set_state(value.cpu())
        elif current is not None and hasattr(current, "load_state_dict"):
            current.load_state_dict(value)
        else:
            setattr(algorithm, name, value)


def _state_of(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, torch.Generator):
        return value.get_state()
    return value.state_dict() if hasattr(value, "load_state_dict") else value


def _pack(value: Any, path: str, tensors: Tensors) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) is Tensor:
        tensors[path] = value
        return {"tensor": path}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        tensors[path] = torch.from_numpy(value.copy())
        return {"array": path}
    if isinstance(value, dict):
        return {"dict": _pack([list(pair) for pair in value.items()], path, tensors)}
    if type(value) in (list, tuple, deque):
        items = [_pack(item, f"{path}.{index}", tensors) for index, item in enumerate(value)]
        if isinstance(value, deque):
            return {"deque": items, "maxlen": value.maxlen}
        return {type(value).__name__: items}
    raise _NotDataError


def _unpack(packed: Any, tensors: Tensors, device: torch.device) -> Any:
    match packed:
        case {"tensor": path}:
            return tensors[path].to(device, copy=True)
        case {"array": path}:
            return tensors[path].numpy().copy()
        case {"dict": pairs}:
            return dict(_unpack(pairs, tensors, device))
        case {"deque": items, "maxlen": length}:
            return deque((_unpack(item, tensors, device) for item in items), length)
        case dict():
            [(kind, items)] = packed.items()
            return _SEQUENCES[kind](_unpack(item, tensors, device) for item in items)
    return packed
