"""`bench`: runs what a suite asks for and a folder does not hold yet."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

from agentzoo.errors import UsageError
from agentzoo.ranking import records
from agentzoo.ranking import suite as suites
from agentzoo.ranking.board import Leaderboard
from agentzoo.ranking.progress import counting
from agentzoo.ranking.records import Run
from agentzoo.ranking.running.jobs import Cell, Job, Registrations
from agentzoo.ranking.running.workers import Workers
from agentzoo.run.folder import RunFolder

MOST_RUNS = 1_000_000


def bench(
    suite: suites.SuiteLike,
    out: str | os.PathLike[str],
    *,
    algos: str | Sequence[str | type | Mapping[str, Any]] | None = None,
    envs: str | Sequence[str | Mapping[str, Any]] | None = None,
    seeds: int | None = None,
    steps: float | None = None,
    track: str | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    retry_failed: bool = False,
    progress: bool = False,
) -> Leaderboard:
    """Run a suite (a shipped one's name, a file or a dict), store its runs, and rank them.

    `algos`, `envs`, `seeds`, `steps` and `timeout` replace the suite's. A class is registered.
    """
    if algos is not None and not isinstance(algos, str):
        algos = [registered_name(entry) if isinstance(entry, type) else entry for entry in algos]
    choices = {"algos": algos, "envs": envs, "seeds": seeds, "steps": steps, "timeout": timeout}
    loaded, heats = suites.load(suite, choices, track)
    folder = usable_folder(out)
    registrations = Registrations.here(
        (entrant.algorithm or entrant.name for heat in heats for entrant in heat.algos),
        (env.name for heat in heats for env in heat.envs),
    )
    with Workers(jobs, cluster, registrations, loaded.timeout) as workers:
        workers.warm_up(sum(len(heat.envs) * len(heat.algos) * heat.seeds for heat in heats))
        cells = workers.prepare("agentzoo.ranking.running.planning:plan", loaded, heats)
        if (total := sum(cell.seeds for cell in cells)) > MOST_RUNS:
            raise UsageError(f"That is {total:,} runs, and the limit is {MOST_RUNS:,}.")
        with RunFolder(folder).locked():
            runs, waiting = _take_stock(folder, cells, retry_failed)
            with counting("runs", len(runs), len(runs) + len(waiting), progress) as advance:
                futures = {workers.submit(job): blank for blank, job in waiting}
                for future in as_completed(futures):
                    run = futures[future].model_copy(update=dict(workers.outcome(future)))
                    records.append(folder, run)
                    runs.append(run)
                    result = f"failed. {run.error}" if run.error else f"{run.mean_return:,.1f}"
                    title = f"{run.entrant} on {run.task.env}, seed {run.seed}"
                    advance(f"{title}: {result}", run.status == "failed")
    return Leaderboard(runs)


def registered_name(algorithm: Any) -> str:
    from agentzoo.core.registry import register

    name: str = register(algorithm).name
    return name


def usable_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Name a folder.")
    return folder


def _take_stock(
    folder: Path, cells: list[Cell], retry_failed: bool
) -> tuple[list[Run], list[tuple[Run, Job]]]:
    """The runs that need no work, and the others' jobs, each with the record to fill in."""
    stored = records.read_folder(folder)
    records.mend(folder)
    known = {(run.cell, run.fingerprint, run.seed): run for run in stored}
    current = {(run.cell, run.fingerprint, run.seed) for run in records.current(stored)}
    # Two tracks may share a cell. Seed by seed, so that a bench cut short still covers every cell.
    wanted = {(c.run.cell, c.run.fingerprint, seed): c for c in cells for seed in range(c.seeds)}
    runs, waiting = [], []
    for key, cell in sorted(wanted.items(), key=lambda item: item[0][2]):
        blank, run = cell.run.model_copy(update={"seed": key[2]}), known.get(key)
        if cell.job and (run is None or (retry_failed and run.status == "failed")):
            waiting.append((blank, dataclasses.replace(cell.job, seed=blank.seed)))
            continue
        runs.append(run or blank)
        if key not in current:  # Unsupported; or settings that were changed, and changed back.
            records.append(folder, runs[-1])
    return runs, waiting
