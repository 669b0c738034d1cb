"""What is sent to a worker. Nothing here needs torch, so the sender starts quickly."""

import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from agentzoo.ranking.records import Run, Task
from agentzoo.ranking.suite import EVERY_ALGORITHM


@dataclass(frozen=True)
class Job:
    algorithm: str
    settings: dict[str, Any]
    env: str
    """As the user named it, with any module to import."""
    task: Task
    seed: int = 0
    first_evaluation_seed: int = 0
    stop_at_reference: bool = False


@dataclass(frozen=True)
class Cell:
    """One entrant on one task."""

    run: Run
    """What all its records share."""
    job: Job | None
    """None if the algorithm cannot serve the env."""
    seeds: int


@dataclass(frozen=True)
class Registrations:
    """Algorithms and envs that this program registered, of which a new process knows nothing."""

    algorithms: list[Any] = field(default_factory=list)
    envs: list[Any] = field(default_factory=list)

    @classmethod
    def here(cls, names: Iterable[str], env_ids: Iterable[str]) -> "Registrations":
        # What was never imported holds nothing that the program added.
        algorithms, envs = [], []
        if core := sys.modules.get("agentzoo.core.registry"):
            wanted = {name.casefold() for name in names}
            algorithms = [
                kind
                for kind in core.registered_here()
                if wanted & {kind.name.casefold(), EVERY_ALGORITHM}
            ]
        if gymnasium := sys.modules.get("gymnasium"):
            wanted = {env_id.casefold() for env_id in env_ids}
            envs = [spec for name, spec in gymnasium.registry.items() if name.casefold() in wanted]
        return cls(algorithms, envs)

    def install(self) -> None:
        import gymnasium

        from agentzoo.core.registry import register

        for algorithm in self.algorithms:
            register(algorithm)
        gymnasium.registry.update({spec.id: spec for spec in self.envs})


def call(function: str, *arguments: Any) -> Any:
    """Call `module:name`, which the sender therefore need not import."""
    return pkgutil.resolve_name(function)(*arguments)
