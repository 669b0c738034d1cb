"""The leaderboard as one HTML file that loads nothing else."""

from pathlib import Path

import jinja2

from agentzoo.ranking.reports import charts, tables
from agentzoo.ranking.standings import Board

MOST_IN_MATRIX = 40


def as_html(boards: list[Board]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        boards=[(board, _by_kind_of_action(board)) for board in boards],
        tables=tables,
        charts=charts,
        most_in_matrix=MOST_IN_MATRIX,
    )


def _by_kind_of_action(board: Board) -> list[Board]:
    """Rankings in which an algorithm for one kind is not held back by envs of the other."""
    kinds = sorted({task.actions for task in board.tasks})
    if len(kinds) == 1 or not any(run.status == "unsupported" for run in board.runs):
        return []
    served = [run for run in board.runs if run.status != "unsupported"]
    parts = {kind: [run for run in served if run.task.actions == kind] for kind in kinds}
    return [
        Board(f"Envs with {k} actions only", runs, board.by) for k, runs in parts.items() if runs
    ]
