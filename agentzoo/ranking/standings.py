"""Groups runs that can be compared into boards, and ranks the entrants of each."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from agentzoo.ranking import statistics
from agentzoo.ranking.records import Run, Task
from agentzoo.ranking.statistics import Bootstrap, Estimate, Floats

Measure = Literal["score", "steps", "seconds"]

SEEDS_TO_SEPARATE = 3
"""With fewer, a bootstrap's interval says too little to put one entrant above another."""

# More is better in each. As a rate, a run that never reaches the reference is a plain 0.
MEASURES: dict[Measure, Callable[[Run], float]] = {
    "score": lambda run: run.score,
    "steps": lambda run: 1 / (run.steps_to_reference or np.inf),
    "seconds": lambda run: 1 / (run.seconds_to_reference or np.inf),
}


@dataclass
class Standing:
    name: str
    cells: list[list[Run]]
    """Its runs on each of the board's tasks, by seed."""
    rank: int = 1
    """One more than the number of entrants that are clearly better."""
    tied_with: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        bootstrap = self.bootstrap()
        self.estimates = {by: bootstrap.iqm(self.values(by)) for by in MEASURES}
        self.mean = bootstrap.mean(self.values("score")).value

    @property
    def seeds(self) -> int:
        return min(len(cell) for cell in self.cells if cell)

    @property
    def runs(self) -> list[Run]:
        return [run for cell in self.cells for run in cell]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(run.status for run in self.runs)

    def values(self, by: Measure) -> list[Floats]:
        """An env that it did not run counts as one on which every seed failed."""
        return [
            np.array([MEASURES[by](r) for r in cell] or [0.0] * self.seeds) for cell in self.cells
        ]

    def bootstrap(self) -> Bootstrap:
        return Bootstrap([len(cell) or self.seeds for cell in self.cells])

    def cost(self, by: Measure) -> tuple[float | None, ...]:
        """Steps or seconds to the reference, and the interval; None where that is never."""
        value, low, high = self.estimates[by]
        return tuple(float(f"{1 / rate:.6g}") if rate > 0 else None for rate in (value, high, low))

    def clearly_beats(self, other: "Standing", by: Measure) -> bool:
        enough = min(self.seeds, other.seeds) >= SEEDS_TO_SEPARATE
        return enough and self.estimates[by].low > other.estimates[by].high


class Board:
    """Entrants ranked on one set of tasks."""

    def __init__(self, name: str, runs: Iterable[Run], by: Measure) -> None:
        self.name, self.by = name, by
        self.runs = sorted(runs, key=lambda run: (run.entrant, run.task.env, run.seed))
        self.tasks = sorted({run.task for run in self.runs}, key=lambda task: task.env)
        cells: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
        for run in self.runs:
            cells[run.entrant][run.task.env].append(run)
        standings = [
            Standing(entrant, [own[task.env] for task in self.tasks])
            for entrant, own in cells.items()
        ]
        standings.sort(key=lambda s: (-s.estimates[by].value, -s.estimates["score"].value, -s.mean))
        for standing in standings:
            for other in standings:
                if other.clearly_beats(standing, by):
                    standing.rank += 1
                elif other is not standing and not standing.clearly_beats(other, by):
                    standing.tied_with.append(other.name)
        self.standings = standings

    @functools.cached_property
    def improvements(self) -> Floats:
        return statistics.improvements([standing.values(self.by) for standing in self.standings])

    @functools.cached_property
    def improvements_on_next(self) -> list[Estimate | None]:
        values = [standing.values(self.by) for standing in self.standings]
        return [*map(statistics.improvement, values, values[1:]), None]

    @functools.cached_property
    def thresholds(self) -> Floats:
        """The scores at which performance profiles are drawn."""
        highest = float(np.quantile([run.score for run in self.runs], 0.99))
        return np.linspace(0, max(1.25, np.ceil(highest * 4) / 4), 51)

    @functools.cached_property
    def profiles(self) -> list[Floats]:
        return [s.bootstrap().profile(s.values("score"), self.thresholds) for s in self.standings]


def boards(runs: list[Run], by: Measure) -> list[Board]:
    """A run joins a board that has its very task; else its track's, if that lacks its env.

    So a board never holds two budgets, protocols or versions of one env.
    """
    groups: list[_Group] = []
    homes: dict[tuple[str, Task], _Group] = {}
    for run in runs:
        name, task = run.suite if run.track == "main" else f"{run.suite}, {run.track}", run.task
        if (name, task) not in homes:
            fitting = [g for g in groups if g.tasks.get(task.env) == task]
            fitting = fitting or [g for g in groups if g.name == name and g.admits(task)]
            if not fitting:
                groups.append(_Group(name))
            homes[name, task] = home = fitting[0] if fitting else groups[-1]
            home.tasks[task.env] = task
        homes[name, task].runs.append(run)
    groups.sort(key=lambda g: (g.runs[0].suite, max(task.budget for task in g.tasks.values())))
    uses: Counter[str] = Counter()
    for group in groups:
        uses[group.name] += 1
        group.name += f" ({uses[group.name]})" if uses[group.name] > 1 else ""
    return [Board(group.name, group.runs, by) for group in groups]


@dataclass
class _Group:
    name: str
    tasks: dict[str, Task] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)

    def admits(self, task: Task) -> bool:
        rules = {(t.protocol, t.episodes, t.checkpoints) for t in (task, *self.tasks.values())}
        return task.env not in self.tasks and len(rules) == 1
