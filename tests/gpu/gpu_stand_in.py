"""Runs the GPU's code paths on CPU tensors: kernels as plain Python, graphs as lists of calls."""

import contextlib
import functools

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def waits_for_device(func, args):
    if func is torch.ops.aten.index.Tensor:
        return any(index is not None and index.dtype is torch.bool for index in args[1])
    return bool(WAITS & set(func.tags))


class Graph(TorchDispatchMode):
    """Like a CUDA graph, it changes nothing as it records, and replays on the same memory."""

    recording = None
    replays = 0

    def __init__(self, work):
        super().__init__()
        self.calls, self.originals = [], []
        Graph.recording = self
        try:
            with self:
                work()
        finally:
            Graph.recording = None
            for tensor, values in reversed(self.originals):
                tensor.data.copy_(values)

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def will_change(self, tensors):
        with _disable_current_modes():
            self.originals += [(tensor.detach(), tensor.detach().clone()) for tensor in tensors]

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert not waits_for_device(func, args), f"{func} cannot be captured"
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        changes = func._schema.is_mutable
        if changes:
            self.will_change([kwargs.get("out", args[0])])
        result = func(*args, **kwargs)
        kept = tree_map_only(torch.Tensor, torch.detach, (args, kwargs, [] if changes else result))
        self.calls.append(functools.partial(_repeat, func, *kept))
        return result

    @torch.no_grad()
    def replay(self):
        Graph.replays += 1
        for call in self.calls:
            call()


def _repeat(func, args, kwargs, results):
    for old, new in zip(tree_leaves(results), tree_leaves(func(*args, **kwargs)), strict=False):
        if isinstance(old, torch.Tensor):
            old.copy_(new)


def run_and_capture(work, device):
    work()
    return Graph(work).replay


def launcher(function, tensors, lanes):
    arrays = tensors._make(tensor.numpy() for tensor in tensors)
    assert all(array.size and array.flags.c_contiguous for array in arrays)

    def launch():
        if Graph.recording:
            Graph.recording.calls.append(launch)
            return
        with np.errstate(all="ignore"):
            for lane in range(lanes):
                function(arrays, lane)

    return launch


@contextlib.contextmanager
def standing_in(kernels=True):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agentzoo.core.collecting.collector.can_run_kernels", lambda device: True)
        patch.setattr("agentzoo.updates.update.replays_graphs", lambda device: True)
        patch.setattr("agentzoo.cuda.graphs.aside", contextlib.nullcontext)
        patch.setattr("agentzoo.cuda.graphs.run_and_capture", run_and_capture)
        if kernels:
            patch.setattr("agentzoo.cuda.launching.launcher", launcher)
        yield "cpu"
