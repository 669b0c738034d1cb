"""Replays work as a CUDA graph, which launches all its kernels with one call."""

import functools
import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

# CUDA lets a process capture only one graph at a time.
_CAPTURE_LOCK = threading.Lock()


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for each device, since cuBLAS keeps a workspace for every stream that it meets."""
    return torch.cuda.Stream(device)


@contextmanager
def aside(device: torch.device) -> Iterator[torch.cuda.Stream]:
    """The default stream cannot be captured, so use another, in order with the caller's work."""
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    with _CAPTURE_LOCK, torch.cuda.device(device), torch.cuda.stream(side):
        side.wait_stream(main)
        try:
            yield side
        finally:
            main.wait_stream(side)


@contextmanager
def _garbage_kept() -> Iterator[None]:
    """Freeing an old graph in the middle of a capture would spoil it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def run_and_capture(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Do `work` once, and give a function that does it again on the same memory.

    The first run loads kernels and libraries, which a capture may not do. The capture runs only
    Python: `work` must not read a result, and the plain numbers that it uses become constants.
    """
    graph = torch.cuda.CUDAGraph()
    with aside(device) as stream:
        work()
        capture = torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local")
        with _garbage_kept(), capture:
            work()
    return graph.replay


class Replayed:
    """Does `work` at each call; after the first, as a graph."""

    def __init__(self, work: Callable[[], None], device: torch.device) -> None:
        self._work, self._device = work, device
        self._replay: Callable[[], None] | None = None

    def __call__(self) -> None:
        if self._replay is None:
            self._replay = run_and_capture(self._work, self._device)
        else:
            self._replay()


class CapturedFunction:
    """A function of `arguments`, which are copied in at each call, and of `state`, which stays put.

    Making one runs the function once.
    """

    def __init__(
        self, function: Callable[..., list[Tensor]], arguments: list[Tensor], state: list[Tensor]
    ) -> None:
        self._arguments = [argument.detach().clone() for argument in arguments]
        # The graph holds bare addresses, so this memory must not be given to another tensor.
        self._state = [tensor.detach() for tensor in state]
        self._results: list[Tensor] = []

        def work() -> None:
            self._results = function(*self._arguments, *state)

        self._replay = run_and_capture(work, arguments[-1].device)

    def __call__(self, inputs: list[Tensor]) -> list[Tensor]:
        for kept, given in zip(self._arguments, inputs, strict=False):
            kept.copy_(given.detach())
        self._replay()
        return [result.clone() for result in self._results]  # The next replay overwrites them.
