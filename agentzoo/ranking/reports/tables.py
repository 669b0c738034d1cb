"""A board's tables as words and numbers, for the terminal, Markdown and the page."""

import io
import re
import shlex
from typing import NamedTuple

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from agentzoo.ranking.records import Run
from agentzoo.ranking.standings import SEEDS_TO_SEPARATE, Board, Measure, Standing

RANKED_BY = {
    "score": "final score",
    "steps": "steps to the reference score",
    "seconds": "seconds to the reference score",
}
_MOST_FAILURES_LISTED = 10


class Entry(NamedTuple):
    text: str
    key: float | None = None
    """What to sort by, with the best lowest. None comes last."""


def one_line(text: str) -> str:
    """With nothing that a terminal would obey."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def number(value: float) -> str:
    """At least three digits."""
    if (size := abs(value)) >= 1e10:
        return f"{value:.2e}"
    decimals = 0 if size >= 99.95 or not size else min(2 - int(np.floor(np.log10(size))), 6)
    return f"{value:,.{decimals}f}"


def title(board: Board) -> str:
    budgets = sorted({task.budget for task in board.tasks})
    steps = " to ".join(f"{budget:,}" for budget in dict.fromkeys([budgets[0], budgets[-1]]))
    return f"{board.name}: {steps} steps, by {RANKED_BY[board.by]}"


def ranking(board: Board) -> tuple[list[str], list[list[Entry]]]:
    header = ["Rank", "Entrant", "IQM", "95% interval", "Steps", "Seconds", "Seeds", "Notes"]
    rows = []
    for place, standing in enumerate(board.standings):
        value, low, high = standing.estimates["score"]
        last = standing.rank + len(standing.tied_with)
        rows.append(
            [
                Entry(f"{standing.rank}-{last} tied" if standing.tied_with else str(last), place),
                Entry(standing.name),
                Entry(f"{value:.3f}", -value),
                Entry(f"{low:.3f} to {high:.3f}" if standing.seeds > 1 else "one seed", -low),
                _cost(standing, "steps", board.by),
                _cost(standing, "seconds", board.by),
                Entry(str(standing.seeds), -standing.seeds),
                Entry(_gaps(standing)),
            ]
        )
    return header, rows


def _cost(standing: Standing, measure: Measure, by: Measure) -> Entry:
    value, low, high = ("never" if x is None else number(x) for x in standing.cost(measure))
    with_interval = measure == by and standing.seeds > 1 and low != "never"
    return Entry(
        f"{value} ({low} to {high})" if with_interval else value, standing.cost(measure)[0]
    )


def _gaps(standing: Standing) -> str:
    unsupported = sum(cell[0].status == "unsupported" for cell in standing.cells if cell)
    counts = {
        "run{s} failed": standing.statuses["failed"],
        "env{s} unsupported": unsupported,
        "env{s} not run": sum(not cell for cell in standing.cells),
    }
    return ", ".join(f"{n} {words.format(s='s' * (n > 1))}" for words, n in counts.items() if n)


def returns(board: Board) -> tuple[list[str], list[list[Entry]]]:
    rows = [[Entry(s.name), *map(_mean_return, s.cells)] for s in board.standings]
    return ["Entrant", *(task.env for task in board.tasks)], rows


def _mean_return(cell: list[Run]) -> Entry:
    values = [run.mean_return for run in cell if run.mean_return is not None]
    if not values:
        return Entry(cell[0].status if cell else "not run")
    text = number(mean := float(np.mean(values)))
    text += f" ± {number(float(np.std(values, ddof=1)))}" if len(values) > 1 else ""
    failed = len(cell) - len(values)
    return Entry(f"{text} ({failed} failed)" if failed else text, -mean)


def command(cell: list[Run]) -> str:
    """What runs this cell again; empty for a suite that was given as a dict."""
    if not (cell and cell[-1].command):
        return ""
    seeds = str(max(run.seed for run in cell) + 1)
    return shlex.join(["agentzoo", "bench", *cell[-1].command, "--seeds", seeds, "--out", "rerun"])


def notes(board: Board) -> list[str]:
    """What a reader needs to know about this board in particular."""
    found = []
    if any(_gaps(standing) for standing in board.standings):
        found.append("A run that failed, is unsupported or was not run scores 0.")
    if any(standing.seeds < SEEDS_TO_SEPARATE for standing in board.standings):
        found.append(f"An entrant with fewer than {SEEDS_TO_SEPARATE} seeds is tied with all.")
    if unscaled := sorted({run.task.env for run in board.runs if _lacks_reference(run)}):
        found.append(
            f"No reference above the baseline for {', '.join(unscaled)}, so a score "
            "there is the gain over the baseline, in units of its size. A suite can give one."
        )
    if len(machines := sorted({run.hardware for run in board.runs} - {""})) > 1:
        found.append(f"Seconds come from different machines: {'; '.join(machines)}.")
    failures = {(r.entrant, r.task.env): r.error for r in board.runs if r.status == "failed"}
    for (entrant, env), error in list(failures.items())[:_MOST_FAILURES_LISTED]:
        found.append(f"{entrant} failed on {env}. {error}")
    return [one_line(note) for note in found]


def _lacks_reference(run: Run) -> bool:
    reference, baseline = run.task.reference, run.baseline
    return reference is None or (baseline is not None and reference <= baseline)


def provenance(board: Board) -> str:
    task = board.tasks[0]
    versions = sorted({f"{name} {v}" for run in board.runs for name, v in run.versions.items()})
    machines = sorted({run.hardware for run in board.runs} - {""})
    return (
        f"Protocol {task.protocol}, {task.episodes} evaluation episodes, one core for each run. "
        f"Machines: {'; '.join(machines)}. Versions: {', '.join(versions)}."
    )


LEGEND = (
    "IQM: the interquartile mean score, where 0 is an untrained policy and 1 the reference.",
    "Steps, seconds: the cost of reaching the reference. Runs that never do raise it.",
)


def as_text(board: Board) -> str:
    output = io.StringIO()
    console = Console(
        file=output, width=1000, markup=False, highlight=False, emoji=False, force_jupyter=False
    )
    console.print(title(board))
    for header, rows in (ranking(board), returns(board)):
        words = {"Rank", "Entrant", "Notes"}
        columns = [Column(name, justify="left" if name in words else "right") for name in header]
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
        table.padding = (0, 1, 0, 0)
        for row in rows:
            table.add_row(*(one_line(entry.text) for entry in row))
        console.print()
        console.print(table)
    console.print("", *LEGEND, *notes(board), sep="\n")
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def as_markdown(board: Board) -> str:
    lines = [f"## {_escaped(title(board))}", ""]
    for header, rows in (ranking(board), returns(board)):
        texts = [header, *([entry.text for entry in row] for row in rows)]
        table = [f"| {' | '.join(map(_escaped, row))} |" for row in texts]
        lines += [table[0], "|" + "---|" * len(header), *table[1:], ""]
    return "\n".join([*lines, *(f"- {_escaped(note)}" for note in [*LEGEND, *notes(board)]), ""])


def _escaped(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
