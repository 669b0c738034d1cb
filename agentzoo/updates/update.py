"""`@compiled`: an update written once, as ordinary torch code, that runs eagerly or compiled."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from agentzoo.cuda import graphs
from agentzoo.data.random import upload
from agentzoo.data.rollout import Batch
from agentzoo.models.torch_optimizer import TorchOptimizer
from agentzoo.stopwatch import COMPILING
from agentzoo.updates import inductor
from agentzoo.updates.tracing import FlatFunction, NotCompilableError, fingerprint

if TYPE_CHECKING:
    from agentzoo.core.algorithm import Algorithm

Metrics = dict[str, Tensor]
Arguments = ParamSpec("Arguments")
Owner = TypeVar("Owner", bound="Algorithm[Any]")

_log = logging.getLogger("agentzoo")

# With `compile="auto"`, a run's first updates are eager, so that a quick try never waits for the
# compiler. Their cost is estimated and not timed, because the two modes round differently, and
# the point where they switch must be the same in every run.
_EAGER_SECONDS = 0.4
_SECONDS_PER_UPDATE = 1e-3
_SECONDS_PER_ROW_AND_WEIGHT = 1.5e-10
# An algorithm whose shapes keep changing must not keep compiling.
_MOST_VARIANTS = 6


def compiled(
    method: Callable[Concatenate[Owner, Arguments], Metrics],
) -> Callable[Concatenate[Owner, Arguments], Metrics]:
    """Mark an algorithm's method as an update that may be compiled.

    It takes batches, tensors and flags, by position, and returns named scalar tensors. It may read
    settings and change the algorithm's tensors. It must not draw random numbers, branch on a
    tensor or on a float setting, or change plain Python attributes.
    """

    @functools.wraps(method)
    def call(algorithm: Owner, *arguments: Any) -> Metrics:
        update = algorithm.updates.get(method)
        if update is None:
            update = algorithm.updates[method] = Update(algorithm, method)
        return update(arguments)

    return cast(Any, call)  # type: ignore[no-any-return]


class Update:
    """One `@compiled` method of one algorithm, with its compiled variants."""

    def __init__(self, algorithm: "Algorithm[Any]", method: Callable[..., Metrics]) -> None:
        self.algorithm, self.method = algorithm, method
        self.variants: dict[tuple[Any, ...], tuple[inductor.Runner, list[str]]] = {}
        mode = algorithm.settings.compile
        self.enabled = mode is True or (mode == "auto" and algorithm.built_in_modules_only)
        self._as_graph = replays_graphs(algorithm.device)
        self.enabled &= self._as_graph or inductor.has_compiler()
        self.enabled &= not any(isinstance(m, TorchOptimizer) for m in algorithm.modules())
        # An open loop is unrolled over a whole episode, which would take minutes to compile.
        self.enabled &= not algorithm.spaces.observations.clock
        self._at_once = mode is True or self._as_graph  # A capture takes milliseconds.
        self._weights = sum(p.numel() for p in algorithm.parameters() if p.requires_grad)
        # Where each of the algorithm's tensors is kept. They are looked up at every call, so that
        # one which was replaced between updates is not missed.
        self._slots: list[tuple[dict[str, Any], str]] = [
            (store, name)
            for module in algorithm.modules()
            for store in (module._parameters, module._buffers)
            for name, tensor in store.items()
            if tensor is not None
        ]
        self._settings: Any = None
        self._other_settings: dict[str, Any] = {}
        self._floats: dict[str, float] = {}
        self._coefficients = torch.zeros(0)

    def __call__(self, arguments: tuple[Any, ...]) -> Metrics:
        if not (self.enabled and (self._at_once or self.algorithm.eager_seconds >= _EAGER_SECONDS)):
            return self._run_eagerly(arguments)
        inputs: list[Tensor] = []
        shapes: list[Any] = [self.algorithm.training]
        for argument in arguments:
            if isinstance(argument, Batch):
                inputs += [getattr(argument, name).contiguous() for name in argument.tensor_fields]
                shapes.append(argument.layout())
                if shapes[-1] is None:
                    return self._run_eagerly(arguments)
            elif isinstance(argument, Tensor):
                inputs.append(argument.contiguous())
                shapes.append((argument.shape, argument.dtype))
            else:
                shapes.append(argument)
        if self._settings is not self.algorithm.settings:
            self._read_settings()
        inputs.append(self._coefficients)
        inputs += [store[name] for store, name in self._slots]
        if self._as_graph:  # It works on the very tensors that it was captured with.
            shapes += [store[name].data_ptr() for store, name in self._slots]

        variant = self.variants.get(tuple(shapes)) or self._compile(
            tuple(shapes), arguments, inputs
        )
        if variant is None:
            return self._run_eagerly(arguments)
        run, names = variant
        return dict(zip(names, run(inputs), strict=False))

    def _run_eagerly(self, arguments: tuple[Any, ...]) -> Metrics:
        self.algorithm.eager_seconds += self._estimated_seconds(arguments)
        return self.method(self.algorithm, *arguments)

    def _estimated_seconds(self, arguments: tuple[Any, ...]) -> float:
        rows = max((len(a) for a in arguments if isinstance(a, Batch) or _has_rows(a)), default=0)
        return _SECONDS_PER_UPDATE + _SECONDS_PER_ROW_AND_WEIGHT * rows * self._weights

    def _read_settings(self) -> None:
        """Float settings are inputs, so that a schedule or a new rate needs no new code."""
        self._settings = self.algorithm.settings
        others = dict(vars(self._settings), total_steps=None, schedules=None)
        self._floats = {name: value for name, value in others.items() if type(value) is float}
        values = torch.from_numpy(np.fromiter(self._floats.values(), np.float32))
        self._coefficients = upload(values, self.algorithm.device)
        others.update(dict.fromkeys(self._floats, float))
        if others != self._other_settings:
            self._other_settings = others
            self.variants.clear()

    def _compile(
        self, shapes: tuple[Any, ...], arguments: tuple[Any, ...], inputs: list[Tensor]
    ) -> tuple[inductor.Runner, list[str]] | None:
        if len(self.variants) >= _MOST_VARIANTS:
            return None
        names: list[str] = []

        def flat_update(*tensors: Tensor) -> list[Tensor]:
            given = iter(tensors)
            rebuilt = [_rebuild(argument, given) for argument in arguments]
            with self._coefficients_as_settings(next(given)):
                metrics = self.method(self.algorithm, *rebuilt)
            # `self.x = new` must reach the tensor that compiled code was given.
            for (store, name), original in zip(self._slots, given, strict=True):
                if store[name] is not original:
                    store[name] = original.copy_(store[name].detach())
            names[:] = metrics
            # Compiled code needs at least one result.
            return [value.detach().clone() for value in metrics.values()] or [torch.zeros(())]

        # Autograd ties each weight to the stream that used it, which must be the capture's.
        stream = graphs.aside(self.algorithm.device) if self._as_graph else nullcontext()
        try:
            with COMPILING.running(), self._state_restored(), stream:
                key = fingerprint(flat_update, inputs)
            with COMPILING.running(), self._state_restored():
                self.variants[shapes] = self._build(key, flat_update, inputs), names
        except Exception as error:
            if self.algorithm.settings.compile is True:
                raise
            reason = error if isinstance(error, NotCompilableError) else repr(error)[:300]
            _log.warning("%s runs eagerly: %s", self.method.__qualname__, reason)
            self.enabled = False
        return self.variants.get(shapes)

    def _build(self, key: str, function: FlatFunction, inputs: list[Tensor]) -> inductor.Runner:
        if not self._as_graph:
            return inductor.load_or_build(key, function, inputs)
        given = len(inputs) - len(self._slots)
        return graphs.CapturedFunction(function, inputs[:given], inputs[given:])

    @contextmanager
    def _coefficients_as_settings(self, coefficients: Tensor) -> Iterator[None]:
        as_tensors = dict(zip(self._floats, coefficients.unbind(), strict=True))
        self.algorithm.settings = self._settings.model_copy(update=as_tensors)
        try:
            yield
        finally:
            self.algorithm.settings = self._settings

    @contextmanager
    def _state_restored(self) -> Iterator[None]:
        """Tracing really runs the update, so undo it."""
        saved = [(store[name], store[name].detach().clone()) for store, name in self._slots]
        try:
            yield
        finally:
            for (store, name), (tensor, values) in zip(self._slots, saved, strict=True):
                store[name] = tensor
                tensor.detach().copy_(values)


def replays_graphs(device: torch.device) -> bool:
    return device.type == "cuda"


def _has_rows(argument: Any) -> bool:
    return isinstance(argument, Tensor) and argument.ndim > 0


def _rebuild(argument: Any, tensors: Iterator[Tensor]) -> Any:
    if isinstance(argument, Batch):
        return argument.with_tensors([next(tensors) for _ in argument.tensor_fields])
    return next(tensors) if isinstance(argument, Tensor) else argument
