"""Gymnasium spaces as JSON, for checkpoints."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from agentzoo.data.spaces import Array, Space
from agentzoo.system import require_memory


def space_to_json(space: Space) -> dict[str, Any]:
    match space:
        case Dict():
            return {"dict": [[key, space_to_json(child)] for key, child in space.spaces.items()]}
        case Tuple():
            return {"tuple": [space_to_json(child) for child in space.spaces]}
        case Box():
            bounds = [_bound_to_json(space.low), _bound_to_json(space.high)]
            return {"box": bounds, "shape": list(space.shape), "dtype": str(space.dtype)}
        case Discrete():
            return {"discrete": int(space.n), "start": int(space.start), "dtype": str(space.dtype)}
        case MultiDiscrete():
            counts, start = space.nvec.tolist(), space.start.tolist()
            return {"multi_discrete": counts, "start": start, "dtype": str(space.dtype)}
    assert isinstance(space, MultiBinary)
    return {"multi_binary": space.n}


def space_from_json(data: dict[str, Any]) -> Space:
    match data:
        case {"dict": children}:
            return Dict([(_hashable(key), space_from_json(child)) for key, child in children])
        case {"tuple": children}:
            return Tuple([space_from_json(child) for child in children])
        case {"box": bounds, "shape": shape, "dtype": dtype}:
            require_memory(64 * math.prod(shape), f"A box of shape {shape}", "")
            low, high = (np.full(shape, np.array(bound).astype(dtype)) for bound in bounds)
            return Box(low, high, dtype=dtype)
        case {"discrete": count, "start": start, "dtype": dtype}:
            require_memory(64.0 * count, f"A space of {count} choices", "")
            return Discrete(count, start=start, dtype=dtype)
        case {"multi_discrete": counts, "start": start, "dtype": dtype}:
            require_memory(64 * np.sum(counts, dtype=float), "A space of so many choices", "")
            return MultiDiscrete(counts, dtype=dtype, start=start)
        case {"multi_binary": shape}:
            require_memory(64 * np.prod(shape, dtype=float), f"A space of shape {shape}", "")
            return MultiBinary(shape)
    raise ValueError("unknown kind of space")


def _hashable(key: Any) -> Any:
    """JSON turns a tuple into a list."""
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _bound_to_json(bound: Array) -> Any:
    """One value if all are equal, as in an image. Floats go as text, since JSON has no infinity."""
    values = np.asarray(bound.flat[0]) if len(np.unique(bound)) == 1 else bound
    return (values.astype(str) if np.issubdtype(bound.dtype, np.floating) else values).tolist()
