"""Recognises an update by the tensor operations that it performs."""

import hashlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

FlatFunction = Callable[..., list[Tensor]]


class NotCompilableError(Exception):
    """The update does something that a fixed graph cannot repeat."""


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: list[Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.digest = hashlib.sha256()
        self.numbers: dict[int, int] = {}
        self.on_gpu = not all(tensor.is_cpu for tensor in inputs)
        self.kept: list[Tensor] = []  # An id is unique only while its tensor lives.
        for tensor in inputs:
            self.digest.update(self.number(tensor).encode())

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import Dynamo, which takes over a second.

    def number(self, tensor: Tensor) -> str:
        self.numbers[id(tensor)] = len(self.kept)
        self.kept.append(tensor)
        return f"{tensor.dtype} {tensor.shape} {tensor.stride()} {tensor.device}"

    def describe(self, value: Any) -> str:
        if not isinstance(value, Tensor):
            return repr(value)
        if id(value) in self.numbers:
            return f"%{self.numbers[id(value)]}"
        # Not an input and not computed from one: it becomes a constant of the compiled code.
        return f"{value.dtype} {value.tolist()}"

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise NotCompilableError(f"it draws random numbers ({func}); pass them in instead")
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(func.tags):
            masked = any(getattr(leaf, "dtype", None) is torch.bool for leaf in tree_leaves(args))
            if masked or func is not torch.ops.aten.index.Tensor:
                raise NotCompilableError(f"its path or its shapes depend on values ({func})")
        if self.on_gpu and _crosses_devices(func, args, kwargs or {}):
            raise NotCompilableError(f"it copies between the CPU and the GPU ({func})")
        described = [self.describe(value) for value in tree_leaves((args, kwargs))]
        result = func(*args, **(kwargs or {}))
        made = [self.number(value) for value in tree_leaves(result) if isinstance(value, Tensor)]
        self.digest.update(f"{func} {list(kwargs or ())} {described} {made}".encode())
        return result


def _crosses_devices(func: Any, args: Any, kwargs: dict[str, Any]) -> bool:
    """A CPU tensor of one number may enter arithmetic, since it is passed by value."""
    on_cpu = [leaf for leaf in tree_leaves(args) if isinstance(leaf, Tensor) and leaf.is_cpu]
    if func is torch.ops.aten.lift_fresh.default:  # `torch.tensor(values, device=...)`
        return not on_cpu
    if func is torch.ops.aten._to_copy.default:
        return bool(kwargs.get("device", args[0].device).type != args[0].device.type)
    if func is torch.ops.aten.copy_.default:
        return len(on_cpu) == 1
    return func is torch.ops.aten.index.Tensor and bool(on_cpu) and not args[0].is_cpu


def fingerprint(function: FlatFunction, inputs: list[Tensor]) -> str:
    """Run `function` once, and hash every operation, constant and shape in it.

    Any change to an algorithm, a helper or a network that matters changes this hash, wherever its
    source lives. It takes milliseconds, where tracing for the compiler takes seconds.
    """
    recorder = _Recorder(inputs)
    with recorder:
        outputs = function(*inputs)
    recorder.digest.update(str([recorder.describe(output) for output in outputs]).encode())
    return recorder.digest.hexdigest()
