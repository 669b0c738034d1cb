"""Errors that name their cause. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class UsageError(ValueError):
    """The caller asked for something that cannot be done; the message says what to do."""


class CheckpointError(UsageError):
    """A file is not a checkpoint that this version can read."""


class NonFiniteError(FloatingPointError):
    """A NaN or an infinity appeared. The agent keeps its last finite weights."""

    def __init__(self, cause: str, step: int | None = None) -> None:
        super().__init__(cause if step is None else f"{cause} at step {step:,}.")
        self.cause, self.step = cause, step


def suggest(name: str, known: Iterable[str], most_listed: int = 30) -> str:
    """A sentence that offers the nearest known name, or all of them if there are few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold()[:200], by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if 0 < len(by_folded) <= most_listed:
        return f"Choose from: {', '.join(sorted(by_folded.values()))}."
    return ""
