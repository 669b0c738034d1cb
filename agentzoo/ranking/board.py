"""`leaderboard`: merges folders of results and ranks them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from agentzoo.errors import UsageError, suggest
from agentzoo.ranking import records, standings
from agentzoo.ranking.records import Run, Task
from agentzoo.ranking.reports import data, tables
from agentzoo.ranking.standings import MEASURES, Measure
from agentzoo.ranking.suite import listed
from agentzoo.system import atomic_write
from agentzoo.zoo_folder import ZOO_FOLDER

SHIPPED = ZOO_FOLDER / "results"


class Leaderboard:
    """One board for each track: results with different budgets or protocols are ranked apart."""

    def __init__(self, runs: list[Run], by: Measure = "score") -> None:
        if by not in MEASURES:
            raise UsageError(f"Cannot rank by {by!r}. {suggest(by, MEASURES)}")
        self.by, self.boards = by, standings.boards(runs, by)

    def __str__(self) -> str:
        return "\n\n".join(tables.as_text(board) for board in self.boards)

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def to_markdown(self) -> str:
        return "\n".join(tables.as_markdown(board) for board in self.boards)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return data.as_dict(self.boards, self.by)

    def write(self, out: str | os.PathLike[str]) -> list[Path]:
        """Write the page, and the tables as Markdown, CSV and JSON."""
        from agentzoo.ranking.reports.page import as_html

        folder, contents = Path(out).expanduser(), self.to_dict()
        files = {
            folder / "leaderboard.html": as_html(self.boards),
            folder / "leaderboard.md": self.to_markdown(),
            folder / "leaderboard.json": data.as_json(contents),
            folder / "leaderboard.csv": data.as_csv(data.entrant_rows(self.boards)),
            folder / "runs.csv": data.as_csv(contents["runs"]),
        }
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            with atomic_write(path) as file:
                file.write(text.encode())
        return list(files)

    def log_to_wandb(self, project: str | None = None) -> None:
        """Log the tables `leaderboard` and `runs` to the W&B run under way, or to a new one."""
        data.log_to_wandb(self.boards, project)


def leaderboard(
    *folders: str | os.PathLike[str],
    shipped: bool = False,
    by: Measure = "score",
    algos: str | Sequence[str] = (),
    envs: str | Sequence[str] = (),
) -> Leaderboard:
    """Rank the results in `folders`, among those that ship with agentzoo if `shipped`.

    With no folder, rank the shipped ones. `algos` and `envs` keep only those named.
    """
    own = [found for folder in folders for found in _result_folders(Path(folder).expanduser())]
    runs = _merge((_result_folders(SHIPPED) if shipped or not folders else []) + own)
    if folders and shipped:  # Leave out the shipped tracks in which these folders have no part.
        tasks = {run.task for run in _merge(own)}
        entered = {(run.suite, run.track) for run in runs if run.task in tasks}
        runs = [run for run in runs if (run.suite, run.track) in entered]
    runs = _only(runs, "entrant", algos, lambda run: run.entrant)
    runs = _only(runs, "env", envs, lambda run: run.task.env)
    if not runs:
        raise UsageError("No run has finished yet.")
    return Leaderboard(runs, by)


def _only(
    runs: list[Run], kind: str, wanted: str | Sequence[str], name_of: Callable[[Run], str]
) -> list[Run]:
    known = {name_of(run).casefold(): name_of(run) for run in runs}
    for name in (names := listed(wanted)):
        if name.casefold() not in known:
            hint = suggest(name, known.values())
            raise UsageError(f"These results have no {kind} {name!r}. {hint}".strip())
    kept = {name.casefold() for name in names}
    return [run for run in runs if not kept or name_of(run).casefold() in kept]


def _result_folders(root: Path) -> list[Path]:
    root = root.parent if root in records.files_in(root.parent) else root
    parents = sorted({file.parent for file in root.rglob(f"{records.FILE}*")})
    if found := [folder for folder in parents if records.files_in(folder)]:
        return found
    raise UsageError(f"There are no results in {root}. Make some: agentzoo bench quick --out DIR")


def _merge(folders: list[Path]) -> list[Run]:
    """A name that two folders use for different settings or code is split, never pooled."""
    merged: dict[tuple[tuple[str, Task], int], Run] = {}
    fingerprints: dict[tuple[str, Task], str] = {}
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        runs = records.current(records.read_folder(folder))
        while clashing := {
            run.entrant
            for run in runs
            if fingerprints.get(run.cell, run.fingerprint) != run.fingerprint
        }:
            for run in runs:
                run.entrant += f" ({folder.name})" if run.entrant in clashing else ""
        for run in runs:
            fingerprints[run.cell] = run.fingerprint
            merged[run.cell, run.seed] = run
    return list(merged.values())
