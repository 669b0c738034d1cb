"""The geometry of the page's charts. The template draws it as SVG."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from agentzoo.ranking.records import Task
from agentzoo.ranking.standings import Board
from agentzoo.ranking.statistics import Bootstrap, Floats

LEFT, RIGHT, TOP, BOTTOM = 46, 342, 8, 186
_short = EngFormatter(sep="")


@dataclass(frozen=True)
class Series:
    place: int
    """Its entrant's place on the board."""
    line: str
    band: str


class Chart:
    """`bands` holds, for each place, `[3, len(xs)]` values with their intervals."""

    def __init__(
        self,
        title: str,
        x_label: str,
        xs: Floats,
        bands: Mapping[int, Floats],
        mark: float | None = None,
        floor: float = -np.inf,
    ) -> None:
        self.title, self.x_label = title, x_label
        # The lines set the scale: one wild seed's band would flatten them all.
        ys = np.concatenate([[] if mark is None else [mark], *(b[0] for b in bands.values())])
        y_ticks = np.asarray(MaxNLocator(6).tick_values(max(ys.min(), floor), ys.max()))
        x_ticks = [x for x in MaxNLocator(5).tick_values(0, xs[-1]) if 0 <= x <= xs[-1]]

        def points(x: Floats, y: Floats) -> str:
            across = np.interp(x, [0, xs[-1]], [LEFT, RIGHT])
            return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across, height(y), strict=True))

        def height(y: Floats) -> Floats:
            return np.interp(y, y_ticks[[0, -1]], [BOTTOM, TOP]).round(1)

        self.y_ticks = list(zip(height(y_ticks), map(_label, y_ticks), strict=True))
        self.x_ticks = [(round(LEFT + x / xs[-1] * (RIGHT - LEFT), 1), _label(x)) for x in x_ticks]
        self.mark = None if mark is None else float(height(np.array(mark)))
        self.series = [
            Series(place, points(xs, mean), f"{points(xs, low)} {points(xs[::-1], high[::-1])}")
            for place, (mean, low, high) in bands.items()
        ]


def learning_curves(board: Board) -> list[Chart]:
    charts = []
    for column, task in enumerate(board.tasks):
        bands = {}
        for place, standing in enumerate(board.standings):
            if curves := [run.curve for run in standing.cells[column] if run.status == "ok"]:
                bands[place] = Bootstrap([len(curves)]).curve(np.array(curves))
        if bands:
            steps = np.array(task.checkpoint_steps(), float)
            floor = _floor(task, board)
            charts.append(Chart(task.env, "env steps", steps, bands, task.reference, floor))
    return charts


def _floor(task: Task, board: Board) -> float:
    """Returns far below the baseline would flatten the part of the chart that matters."""
    baseline = next(r.baseline for r in board.runs if r.status == "ok" and r.task == task)
    if task.reference is None or baseline is None or task.reference <= baseline:
        return -np.inf
    return baseline - (task.reference - baseline) / 2


def profile(board: Board) -> Chart:
    bands = dict(enumerate(board.profiles))
    return Chart("Share of runs above each score", "score", board.thresholds, bands)


def _label(value: float) -> str:
    return _short(value) if abs(value) >= 1000 else _short.fix_minus(f"{round(value, 9) + 0:g}")
