"""Keeps a run and the program around it from disturbing each other through torch's globals."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

# Agents in different threads take turns at the global generator.
_GENERATOR_LOCK = threading.RLock()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Small networks gain nothing from threads, and the number of them changes rounding.

    The caller's `no_grad`, `inference_mode` and default dtype are set aside too.
    """
    before, dtype = torch.get_num_threads(), torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    if before != count:
        torch.set_num_threads(count)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)
        if before != count:
            torch.set_num_threads(before)


@contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[None]:
    """For code that has to use the global generator, such as initialisation or dropout."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index or 0])
    with _GENERATOR_LOCK:
        states = [generator.get_state() for generator in generators]
        for generator in generators:
            generator.manual_seed(seed)
        try:
            yield
        finally:
            for generator, state in zip(generators, states, strict=True):
                generator.set_state(state)
