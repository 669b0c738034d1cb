"""Does a run's imports ahead of time, so that a timed run does not count them."""

import importlib

from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from agentzoo.core.registry import registry
from agentzoo.core.settings import Settings
from agentzoo.envs.source import EnvSource

_KERNELS_NEED = ("numpy.ma", "numba.np.arrayobj", "numba.cpython.builtins", "numba.cpython.numbers")


def import_everything(env: str) -> None:
    registry()
    Settings()  # pydantic looks for plugins of its own at its first use.
    # Numba's own runtime and modules, which otherwise come with the first kernel.
    rtsys.initialize(cpu_target.target_context)
    for module in _KERNELS_NEED:
        importlib.import_module(module)
    source = EnvSource(env)
    source.close()
    assert source.spec is not None
    for backend in registry().backends.usable().values():
        backend.serves(source.spec)
