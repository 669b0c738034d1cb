"""The progress display of `bench` and `tune`, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from agentzoo.ranking.reports.tables import one_line

_LINES_WITHOUT_A_TERMINAL = 20


@contextmanager
def counting(
    things: str, done: int, total: int, shown: bool
) -> Iterator[Callable[[str, bool], None]]:
    """Gives a function to call for each finished thing, with a note and whether it is a failure.

    Without a terminal, it prints each failure, and a line for each twentieth.
    """
    console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)
    live = console.is_terminal or console.is_jupyter
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    note_column = TextColumn("{task.description}", markup=False)
    bar = Progress(things, *columns, note_column, console=console, refresh_per_second=2)
    task = bar.add_task("", total=total, completed=done)

    def advance(note: str, failed: bool) -> None:
        nonlocal done
        done += 1
        bar.update(task, completed=done, description=one_line(note)[:60])
        due = done == total or done % -(-total // _LINES_WITHOUT_A_TERMINAL) == 0
        if failed or (due and not live):
            console.print(f"{done}/{total} {things}: {one_line(note)}", soft_wrap=True)

    if live:
        with bar:
            yield advance
    else:
        yield advance
