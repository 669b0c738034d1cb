"""Makes numba-cuda kernels of lane functions, and launches them on torch's memory and stream."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from numba import cuda

from agentzoo.native.cache import inline

_THREADS_IN_A_BLOCK = 64


@functools.cache
def kernel_of(function: Callable[[Any, int], None]) -> Any:
    for_lane = inline(function)

    def every_lane(memory: Any, lanes: int) -> None:
        lane = cuda.grid(1)
        if lane < lanes:
            for_lane(memory, lane)

    return cuda.jit(every_lane)


def launcher(function: Callable[[Any, int], None], tensors: Any, lanes: int) -> Callable[[], None]:
    """A call of the result queues `function(tensors, lane)` for each lane. It waits for nothing.

    `tensors` is a named tuple.
    """
    kernel, device = kernel_of(function), tensors[0].device
    threads = min(lanes, _THREADS_IN_A_BLOCK)
    with torch.cuda.device(device):
        arrays = tensors._make(cuda.as_cuda_array(tensor, sync=False) for tensor in tensors)

    def launch() -> None:
        with torch.cuda.device(device), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # It warns of few lanes.
            # During a capture, torch's current stream is the one that records.
            stream = cuda.external_stream(torch.cuda.current_stream(device).cuda_stream)
            kernel[-(-lanes // threads), threads, stream](arrays, lanes)

    return launch
