"""A leaderboard for programs: JSON, CSV and W&B tables."""

import csv
import io
import json
from contextlib import nullcontext
from typing import Any

from agentzoo.errors import UsageError
from agentzoo.ranking.reports import tables
from agentzoo.ranking.standings import Board, Measure

FORMAT = 1
_RUN_FIELDS = (
    "mean_return",
    "score",
    "steps",
    "seconds",
    "steps_to_reference",
    "seconds_to_reference",
    "error",
)

Row = dict[str, Any]


def as_dict(boards: list[Board], by: Measure) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "by": by,
        "tracks": [_track(board) for board in boards],
        "entrants": [entrant for board in boards for entrant in _entrants(board)],
        "runs": run_rows(boards),
    }


def _track(board: Board) -> Row:
    return {
        "name": board.name,
        "tasks": [task.model_dump() for task in board.tasks],
        "profile_thresholds": board.thresholds.round(6).tolist(),
        "notes": tables.notes(board),
    }


def _entrants(board: Board) -> list[Row]:
    names = [standing.name for standing in board.standings]
    entrants = []
    for place, standing in enumerate(board.standings):
        value, *interval = standing.estimates["score"]
        (steps, *steps_interval), (seconds, *seconds_interval) = (
            standing.cost("steps"),
            standing.cost("seconds"),
        )
        on_next = board.improvements_on_next[place]
        entrants.append(
            {
                "name": standing.name,
                "track": board.name,
                "rank": standing.rank,
                "tied_with": standing.tied_with,
                "iqm": value,
                "ci": interval,
                "mean": standing.mean,
                "steps": steps,
                "steps_ci": steps_interval,
                "seconds": seconds,
                "seconds_ci": seconds_interval,
                "seeds": standing.seeds,
                "failed": standing.statuses["failed"],
                "unsupported": standing.statuses["unsupported"],
                "not_run": [
                    t.env for t, c in zip(board.tasks, standing.cells, strict=True) if not c
                ],
                "improvement": dict(zip(names, board.improvements[place].tolist(), strict=True)),
                "improvement_on_next": on_next and on_next._asdict(),
                "profile": board.profiles[place][0].round(6).tolist(),
            }
        )
    return entrants


def entrant_rows(boards: list[Board]) -> list[Row]:
    """Flat, for a table."""
    return [
        {
            "track": board.name,
            "rank": standing.rank,
            "name": standing.name,
            **dict(zip(("iqm", "ci_low", "ci_high"), standing.estimates["score"], strict=True)),
            "steps": standing.cost("steps")[0],
            "seconds": standing.cost("seconds")[0],
            "seeds": standing.seeds,
            "tied": bool(standing.tied_with),
            "failed": standing.statuses["failed"],
            "unsupported": standing.statuses["unsupported"],
        }
        for board in boards
        for standing in board.standings
    ]


def run_rows(boards: list[Board]) -> list[Row]:
    return [
        {
            "track": board.name,
            "entrant": run.entrant,
            "algorithm": run.algorithm,
            "env": run.task.env,
            "seed": run.seed,
            "status": run.status,
            "budget": run.task.budget,
        }
        | {name: getattr(run, name) for name in _RUN_FIELDS}
        for board in boards
        for run in board.runs
    ]


def as_json(contents: dict[str, Any]) -> str:
    return json.dumps(contents) + "\n"


def as_csv(rows: list[Row]) -> str:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(rows[0])
    writer.writerows(map(_inert, row.values()) for row in rows)
    return output.getvalue()


def _inert(value: Any) -> Any:
    """A spreadsheet takes text that starts with one of these signs for a formula."""
    if not isinstance(value, str):
        return value
    text = tables.one_line(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def log_to_wandb(boards: list[Board], project: str | None) -> None:
    import wandb

    try:
        context = (
            nullcontext(wandb.run)
            if wandb.run
            else wandb.init(project=project, job_type="leaderboard")
        )
    except wandb.Error as error:
        raise UsageError(f"W&B did not start: {error}") from error
    with context as run:
        run.log(
            {
                name: wandb.Table(columns=[*rows[0]], data=[[*row.values()] for row in rows])
                for name, rows in (
                    ("leaderboard", entrant_rows(boards)),
                    ("runs", run_rows(boards)),
                )
            }
        )
