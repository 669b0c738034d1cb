"""`new-plugin` and `check`."""

from collections.abc import Callable

COMMANDS: dict[str, Callable[..., None]] = {}
