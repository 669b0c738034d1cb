"""Counts the time that this process spends on compiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Adds up the time spent inside `running()`."""

    seconds = 0.0
    active = False

    @contextmanager
    def running(self) -> Iterator[None]:
        start, was_active, self.active = time.perf_counter(), self.active, True
        try:
            yield
        finally:
            self.active = was_active
            self.seconds += time.perf_counter() - start


COMPILING = Stopwatch()
"""Compiling, and loading compiled code. The leaderboard's seconds leave it out."""
