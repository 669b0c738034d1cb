"""Keeps a run and the program around it from disturbing each other through torch's globals."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Small networks gain nothing from threads, and the number of them changes rounding."""
    before = torch.get_num_threads()
    if before != count:
        torch.set_num_threads(count)
    try:
        with torch.enable_grad():
            yield
    finally:
        if before != count:
            torch.set_num_threads(before)


@contextmanager
def seeded_torch(seed: int, device: torch.device) -> Iterator[None]:
    """For code that has to use the global generator, such as initialisation or dropout."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index or 0])
    states = [generator.get_state() for generator in generators]
    for generator in generators:
        generator.manual_seed(seed)
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
