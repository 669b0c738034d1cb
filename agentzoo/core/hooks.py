"""What a plugin can add. Hooks are called once, to register things, and never during training."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from agentzoo.core.algorithm import Algorithm
    from agentzoo.core.blueprint import NetworkBuilder
    from agentzoo.core.reporter import Reporter
    from agentzoo.envs.lanes import Backend

API_VERSION = 1
"""A plugin may state the version that it was written for, as `AGENTZOO_API` in its module."""

hookspec = pluggy.HookspecMarker("agentzoo")
hookimpl = pluggy.HookimplMarker("agentzoo")


class Hooks:
    @hookspec
    def agentzoo_algorithms(self) -> Iterable[type["Algorithm[Any]"]]:
        """Algorithm classes, each known by its `name`."""
        raise NotImplementedError

    @hookspec
    def agentzoo_policies(self) -> Mapping[str, "NetworkBuilder"]:
        """Values for the `policy` setting: functions that build a policy's network."""
        raise NotImplementedError

    @hookspec
    def agentzoo_critics(self) -> Mapping[str, "NetworkBuilder"]:
        """Values for the `critic` setting: functions that build a critic's network."""
        raise NotImplementedError

    @hookspec
    def agentzoo_config_folders(self) -> Iterable[Path]:
        """Folders of tuned settings, with a file `NAME.yaml` for each algorithm."""
        raise NotImplementedError

    @hookspec
    def agentzoo_backends(self) -> Mapping[str, "Backend"]:
        """Faster stand-ins for envs that are named by their id."""
        raise NotImplementedError

    @hookspec
    def agentzoo_reporters(self) -> Mapping[str, Callable[[], "Reporter"]]:
        """Reporters that a run can ask for by name."""
        raise NotImplementedError
