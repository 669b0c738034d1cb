"""`bench`, `leaderboard` and `tune`."""

from collections.abc import Callable

COMMANDS: dict[str, Callable[..., None]] = {}
