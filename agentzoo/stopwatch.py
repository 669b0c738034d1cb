"""Counts the time that this process spends on compiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Adds up the time spent inside `running()`."""

    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start


COMPILING = Stopwatch()
"""Compiling, and loading compiled code. The leaderboard's seconds leave it out."""
