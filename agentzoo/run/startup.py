"""Does a run's imports ahead of time, so that a timed run does not count them."""

from numba.core.registry import cpu_target

from agentzoo.core.registry import registry
from agentzoo.core.settings import Settings
from agentzoo.envs.source import EnvSource


def import_everything(env: str) -> None:
    registry()
    Settings()  # pydantic looks for plugins of its own at its first use.
    # Numba imports its hundreds of implementation modules here, or else at the first kernel.
    cpu_target.target_context.refresh()
    source = EnvSource(env)
    source.close()
    assert source.spec is not None
    for backend in registry().backends.usable().values():
        backend.serves(source.spec)
