"""`tune`: searches the ranges that an algorithm's settings declare, and writes a config."""

import dataclasses
import importlib.util
import math
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from pathlib import Path
from typing import Any, get_args

from ruamel.yaml import YAML

from agentzoo.errors import UsageError, suggest
from agentzoo.ranking import suite as suites
from agentzoo.ranking.benching import registered_name, usable_folder
from agentzoo.ranking.progress import counting
from agentzoo.ranking.reports.tables import number
from agentzoo.ranking.running.jobs import Registrations
from agentzoo.ranking.running.workers import Workers, missing_extra
from agentzoo.ranking.tuning import history
from agentzoo.ranking.tuning.history import History, Trial
from agentzoo.ranking.tuning.problem import MISS, Aim, Objective, Problem, value_of
from agentzoo.run.folder import RunFolder
from agentzoo.system import atomic_write

FIRST_SEED, FIRST_FINAL_SEED = 1_000_000, 2_000_000
"""A bench counts its seeds from 0, and has at most 10,000."""
_FINALISTS = 3


@dataclasses.dataclass(frozen=True)
class Tuned:
    config: Path
    settings: dict[str, Any]
    objective: Objective
    value: float | None
    """The mean over fresh seeds; None if one of them missed the target."""
    starting_value: float | None
    """The same for the settings that the search started from; None too if they failed."""
    trials: int
    pruned: int
    failed: int


def tune(
    algorithm: str | type,
    env: str,
    out: str | os.PathLike[str] | None = None,
    *,
    trials: int = 40,
    seeds: int = 3,
    steps: float | None = None,
    objective: Objective | None = None,
    target_return: float | None = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
    timeout: float | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Tuned:
    """Search until `out` holds `trials` trials. With `target_return`, the objective is seconds."""
    objective = objective or ("return" if target_return is None else "seconds")
    if objective not in get_args(Objective):
        raise UsageError(
            f"Cannot tune for {objective!r}. {suggest(objective, get_args(Objective))}"
        )
    if not (isinstance(trials, int) and 1 <= trials <= 100_000):
        raise UsageError(f"--trials must be a whole number from 1 to 100,000, not {trials!r}.")
    if importlib.util.find_spec("optuna") is None:
        raise missing_extra("tune", "tune")
    if target_return is not None and not math.isfinite(target_return):
        raise UsageError(f"--target-return must be a finite number, but it is {target_return}.")
    limits = suites.checked({"steps": steps, "seeds": seeds, "timeout": timeout})
    name = algorithm if isinstance(algorithm, str) else registered_name(algorithm)
    aim = Aim(name, env, objective, limits.steps, target_return, seeds, dict(fixed or {}))
    default = Path("tuning", re.sub(r"[^\w.-]+", "_", f"{name}-{env}"))
    folder = usable_folder(default if out is None else out)
    with Workers(jobs, cluster, Registrations.here([name], [env]), limits.timeout) as workers:
        workers.warm_up(trials)
        problem: Problem = workers.prepare("agentzoo.ranking.tuning.space:pose", aim)
        config = folder / f"{problem.job.algorithm}.yaml"
        if config.exists() and not (folder / history.FILE).exists():
            raise UsageError(f"{config} exists and would be replaced. Choose another --out.")
        with RunFolder(folder).locked():
            search = _Search(aim, problem, workers, folder)
            with counting("trials", len(search.history.trials), trials, progress) as advance:
                search.explore(trials, seed, advance)
            best, start = search.hold_final()
            settings = problem.kept | best.settings
            _write_config(config, problem.job.task.env, settings)
    statuses = [trial.status for trial in search.history.trials]
    counts = len(statuses), statuses.count("pruned"), statuses.count("failed")
    return Tuned(config, settings, objective, _reported(best), _reported(start), *counts)


class _Search:
    def __init__(self, aim: Aim, problem: Problem, workers: Workers, folder: Path) -> None:
        self.aim, self.problem, self.workers, self.folder = aim, problem, workers, folder
        self.history = History.open(folder, problem.fingerprint)
        self.maximize = aim.objective == "return"

    def explore(self, trials: int, seed: int, advance: Callable[[str, bool], None]) -> None:
        """Trials run side by side, and each one's seeds in turn, so that it can be given up."""
        from agentzoo.ranking.tuning.sampling import Sampler

        done = self.history.trials
        sampler = Sampler(self.problem.space, self.maximize, done, seed)
        running: dict[Future[bytes], Trial] = {}
        while len(done) < trials:
            while len(running) < min(self.workers.jobs, trials - len(done)):
                trial = sampler.ask()
                running[self._submit(trial, FIRST_SEED)] = trial
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._record(trial := running.pop(future), future)
                if trial.status == "ok" and len(trial.values) < self.aim.seeds:
                    if not sampler.is_hopeless(trial):
                        running[self._submit(trial, FIRST_SEED + len(trial.values))] = trial
                        continue
                    trial.status = "pruned"
                sampler.tell(trial)
                done.append(trial)
                self.history.save(self.folder)
                advance(self._note(trial), trial.status == "failed")

    def hold_final(self) -> tuple[Trial, Trial]:
        """The winner and the starting settings. A search's best value is partly luck, so the
        choice is made on twice as many seeds, all new."""
        best = [trial.settings for trial in self._best_first(self.history.trials)[:_FINALISTS]]
        known = self.history.finalists
        # The starting settings are run anew whenever others are, as the zoo's may have changed.
        if [trial.settings for trial in known] != [{}, *best]:
            known = [Trial(settings=settings) for settings in ({}, *best)]
            seeds = range(FIRST_FINAL_SEED, FIRST_FINAL_SEED + 2 * self.aim.seeds)
            futures = {self._submit(trial, seed): trial for trial in known for seed in seeds}
            for future in as_completed(futures):
                self._record(futures[future], future)
            self.history.finalists = known
            self.history.save(self.folder)
        if not (ranked := self._best_first(known)):
            raise UsageError(f"No settings finished all their runs. {known[0].error}")
        return ranked[0], known[0]

    def _best_first(self, trials: list[Trial]) -> list[Trial]:
        finished = [trial for trial in trials if trial.status == "ok"]
        return sorted(finished, key=lambda trial: -trial.mean if self.maximize else trial.mean)

    def _submit(self, trial: Trial, seed: int) -> Future[bytes]:
        job = self.problem.job
        settings = job.settings | trial.settings
        return self.workers.submit(dataclasses.replace(job, seed=seed, settings=settings))

    def _record(self, trial: Trial, future: Future[bytes]) -> None:
        outcome = self.workers.outcome(future)
        if (value := value_of(outcome, self.problem.job, self.aim.objective)) is None:
            trial.status, trial.error = "failed", outcome.error
        else:
            trial.values.append(value)

    def _note(self, trial: Trial) -> str:
        if trial.status == "failed":
            return f"failed. {trial.error}"
        best = _reported(self._best_first(self.history.trials)[0])
        return (
            "none reached the target"
            if best is None
            else f"best {self.aim.objective} {number(best)}"
        )


def _reported(trial: Trial) -> float | None:
    return trial.mean if trial.status == "ok" and max(trial.values) < MISS else None


def _write_config(path: Path, env: str, settings: dict[str, Any]) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    with atomic_write(path) as file:
        file.write(b"# Written by agentzoo tune, which writes it again if the search goes on.\n")
        yaml.dump({env: settings}, file)
