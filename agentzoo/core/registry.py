"""Loads plugins, and finds what they registered by name."""

import functools
import re
import sys
import threading
from collections.abc import Callable, Mapping
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import pluggy

from agentzoo.core.hooks import API_VERSION, Hooks
from agentzoo.errors import UsageError, suggest

if TYPE_CHECKING:
    from agentzoo.core.algorithm import Algorithm
    from agentzoo.core.blueprint import NetworkBuilder
    from agentzoo.core.reporter import Reporter
    from agentzoo.envs.lanes import Backend

T = TypeVar("T")
A = TypeVar("A", bound="type[Algorithm[Any]]")

_SCRIPT = "this program"
_LOCK = threading.RLock()


class BrokenPlugin(NamedTuple):
    name: str
    distribution: str
    cause: str


class Catalogue(Generic[T]):
    """The registered things of one kind. Names match in any letter case."""

    def __init__(self, kind: str, broken: list[BrokenPlugin]) -> None:
        self.kind, self._broken = kind, broken
        self.offers: dict[str, list[tuple[str, T]]] = {}
        """For each name: each distribution that uses it, with what it registered."""

    def add(self, name: str, value: T, distribution: str) -> None:
        offers = self.offers.setdefault(name.casefold(), [])
        # One class that is offered twice, by a hook and by `register` say, is no conflict.
        offers[:] = [offer for offer in offers if offer[1] is not value]
        offers.append((distribution, value))

    def __getitem__(self, name: str) -> T:
        offers = self.offers.get(name.strip().casefold(), [])
        if len(offers) > 1:
            both = " and ".join(distribution for distribution, _ in offers)
            raise UsageError(f"The {self.kind} {name!r} is registered by {both}. Uninstall one.")
        if not offers:
            failures = [
                f"The plugin {p.name!r} of {p.distribution} is broken: {p.cause}"
                for p in self._broken
            ]
            hints = " ".join([suggest(name, self.offers), *failures])
            raise UsageError(f"Unknown {self.kind} {name!r}. {hints}".strip())
        return offers[0][1]

    def usable(self) -> dict[str, T]:
        return {
            name: offers[0][1] for name, offers in sorted(self.offers.items()) if len(offers) == 1
        }


class Registry:
    def __init__(self) -> None:
        self.broken: list[BrokenPlugin] = []
        self.algorithms: Catalogue[type[Algorithm[Any]]] = Catalogue("algorithm", self.broken)
        self.policies: Catalogue[NetworkBuilder] = Catalogue("policy", self.broken)
        self.critics: Catalogue[NetworkBuilder] = Catalogue("critic", self.broken)
        self.backends: Catalogue[Backend] = Catalogue("back end", self.broken)
        self.reporters: Catalogue[Callable[[], Reporter]] = Catalogue("reporter", self.broken)
        self.config_folders: list[Path] = []
        self.waiting: list[EntryPoint] = []
        self._manager = pluggy.PluginManager("agentzoo")
        self._manager.add_hookspecs(Hooks)

    def load_waiting(self) -> None:
        """A plugin may use the registry while it is imported. It then waits for a later call."""
        for entry_point in list(self.waiting):
            spec = getattr(sys.modules.get(entry_point.value.partition(":")[0]), "__spec__", None)
            importing = getattr(spec, "_initializing", False)
            # By identity: entry points of two distributions can compare equal.
            others = [other for other in self.waiting if other is not entry_point]
            if len(others) < len(self.waiting) and not importing:
                self.waiting = others
                self.load(entry_point)

    def load(self, entry_point: EntryPoint) -> None:
        """Add one plugin. A broken one is noted, and adds nothing."""
        distribution = entry_point.dist.name if entry_point.dist else _SCRIPT
        plugin = None
        try:
            plugin = entry_point.load()
            if not self._manager.is_registered(plugin):
                self._add(plugin, f"{distribution}:{entry_point.name}", distribution)
        except (Exception, SystemExit) as error:
            if plugin is not None and self._manager.is_registered(plugin):
                self._manager.unregister(plugin)
            kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
            cause = kind + " ".join(str(error).split())
            self.broken.append(BrokenPlugin(entry_point.name, distribution, cause))

    def _add(self, plugin: object, name: str, distribution: str) -> None:
        version = getattr(plugin, "AGENTZOO_API", API_VERSION)
        if version != API_VERSION:
            raise UsageError(
                f"it is for plugin API {version}, and this agentzoo has {API_VERSION}."
            )
        self._manager.register(plugin, name)
        self._manager.check_pending()
        for hook in vars(Hooks):
            unmarked = hook.startswith("agentzoo_") and hasattr(plugin, hook)
            if unmarked and self._manager.parse_hookimpl_opts(plugin, hook) is None:
                raise UsageError(f"its function {hook} lacks the decorator @agentzoo.hookimpl.")
        others = self._manager.get_plugins() - {plugin}

        def offered(hook: str) -> Any:
            results = self._manager.subset_hook_caller(f"agentzoo_{hook}", others)()
            return results[0] if results else ()

        folders = [Path(folder) for folder in offered("config_folders")]
        additions: list[tuple[Catalogue[Any], Mapping[str, Any]]] = [
            (self.algorithms, {_name_of(cls): cls for cls in offered("algorithms")}),
            (self.policies, dict(offered("policies"))),
            (self.critics, dict(offered("critics"))),
            (self.backends, dict(offered("backends"))),
            (self.reporters, dict(offered("reporters"))),
        ]
        for _, entries in additions:
            for key in entries:
                _check_name(key)
        self.config_folders += folders
        for catalogue, entries in additions:
            for key, value in entries.items():
                catalogue.add(key, value, distribution)


@functools.cache
def _installed() -> Registry:
    found = Registry()
    found.waiting = sorted(entry_points(group="agentzoo"), key=lambda entry: entry.name)
    return found


def registry() -> Registry:
    """Every installed plugin, loaded at the first call."""
    with _LOCK:
        found = _installed()
        found.load_waiting()
        return found


def algorithms() -> dict[str, type["Algorithm[Any]"]]:
    """Every algorithm that can be used, by name."""
    return registry().algorithms.usable()


def register(algorithm: A) -> A:
    """Add an algorithm without packaging it. Registering its name again replaces it."""
    name, catalogue = _name_of(algorithm), registry().algorithms
    for distribution, existing in catalogue.offers.get(name, []):
        if distribution != _SCRIPT:
            if existing is algorithm:
                return algorithm
            raise UsageError(
                f"{distribution} already has an algorithm {name!r}. Choose another name."
            )
    catalogue.offers[name] = [(_SCRIPT, algorithm)]
    return algorithm


def registered_here() -> list[type["Algorithm[Any]"]]:
    """The classes that `register` has added, which another process would not find by itself."""
    offers = registry().algorithms.offers.values()
    return [kind for offer in offers for distribution, kind in offer if distribution == _SCRIPT]


def _name_of(algorithm: Any) -> str:
    from agentzoo.core.algorithm import Algorithm  # It imports this module.

    if not (isinstance(algorithm, type) and issubclass(algorithm, Algorithm)):
        raise UsageError(f"{algorithm!r} is not a subclass of agentzoo.Algorithm.")
    if missing := sorted(algorithm.__abstractmethods__):
        raise UsageError(f"{algorithm.__name__} must define {', '.join(missing)}.")
    kinds = algorithm.actions
    if not kinds or not set(kinds) <= {"discrete", "continuous"}:
        raise UsageError(
            f"{algorithm.__name__}.actions must be a tuple of 'discrete', 'continuous' or both, "
            f"but it is {kinds!r}."
        )
    _check_name(algorithm.name)
    if algorithm.name.casefold() == "auto":
        raise UsageError("The name 'auto' is kept for letting agentzoo choose the algorithm.")
    return algorithm.name.casefold()


def _check_name(name: Any) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"\w[\w.+-]{0,63}", name)):
        raise UsageError(f"{name!r} is no name: use up to 64 letters, digits and _.+-")
