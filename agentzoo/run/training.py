"""A run that lives in a folder: its log, its checkpoints, its target and its final score."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentzoo.core.registry import registry
from agentzoo.core.reporter import Reporter, Row
from agentzoo.envs.source import EnvLike, registered_id
from agentzoo.errors import NonFiniteError, UsageError
from agentzoo.run.agent import Agent
from agentzoo.run.checkpoint import settings_to_json
from agentzoo.run.folder import Record, RunFolder, Summary
from agentzoo.run.making import load, make
from agentzoo.run.target import Target
from agentzoo.system import package_versions

MOST_EPISODES = 1_000_000


@dataclass(frozen=True)
class Run:
    """What `train` and `resume` give."""

    agent: Agent
    folder: Path
    summary: Summary


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the run, and it has been saved."""

    def __init__(self, run: Run, number: int) -> None:
        super().__init__(f"Stopped, and saved in {run.folder}")
        self.run, self.signal = run, number


def train(
    agent: Agent,
    out: str | os.PathLike[str] | None = None,
    *,
    target_return: float | None = None,
    reporters: Iterable[Reporter | str] = (),
    save_every: float = 30,
    episodes: int = 20,
    progress: bool = False,
) -> Run:
    """Train to `total_steps` in the folder `out`, by default a new one in `runs/`, and score it.

    `resume` makes again the reporters that are given by name.
    """
    _check_options(target_return, save_every, episodes)
    given = list(reporters)
    made = _make_reporters(given)
    record = Record(
        algorithm=agent.name,
        env=agent.env_name,
        seed=agent.seed,
        device=str(agent.device),
        settings=settings_to_json(agent.settings),
        target_return=target_return,
        reporters=[name for name in given if isinstance(name, str)],
        versions=package_versions(),
    )
    agent.collector  # noqa: B018  A missing env is reported before any file is written.
    if out is None:
        folder = RunFolder.fresh(Path("runs"), agent.name, agent.env_name, agent.seed)
    else:
        folder = RunFolder(Path(out))
        folder.check_unused()
    with folder.locked():
        folder.check_unused()
        return _Keeper(agent, folder, record, save_every, episodes).run(made, progress)


def resume(
    path: str | os.PathLike[str],
    env: "EnvLike | None" = None,
    *,
    steps: int | None = None,
    target_return: float | None = None,
    device: str | None = None,
    reporters: Iterable[Reporter | str] = (),
    save_every: float = 30,
    episodes: int = 20,
    progress: bool = False,
    **own_classes: object,
) -> Run:
    """Go on with the run in a folder. `steps` is a new budget for the whole run.

    `reporters` join the run's own. Other keywords give your own classes again, as in `load`.
    """
    _check_options(target_return, save_every, episodes)
    folder = RunFolder(Path(path))
    folder.read_record()  # Before locking, which would make the folder.
    with folder.locked():
        record = folder.read_record()
        record.device = device or record.device
        if steps is not None:
            record.settings["total_steps"] = steps
        # More steps for a run that has met its target would otherwise go unused.
        if target_return is not None or (steps and record.summary and record.summary.reached):
            record.target_return = target_return
        agent = _last_agent(folder, record, env, own_classes)
        if steps and steps < agent.num_timesteps:
            raise UsageError(
                f"steps is the whole run's budget, and it has taken {agent.num_timesteps:,}."
            )
        agent.collector  # noqa: B018  A missing env is reported before any file changes.
        given = list(reporters)
        names = [name for name in given if isinstance(name, str)]
        record.reporters = [name for name in record.reporters if name not in names] + names
        made = _make_reporters([*record.reporters, *given])
        return _Keeper(agent, folder, record, save_every, episodes).run(made, progress)


def _check_options(target_return: float | None, save_every: float, episodes: int) -> None:
    if target_return is not None and not math.isfinite(target_return):
        raise UsageError(f"The target return must be a finite number, but it is {target_return}.")
    if not save_every >= 0:
        raise UsageError(f"The time between checkpoints cannot be {save_every}.")
    if not (isinstance(episodes, int) and 1 <= episodes <= MOST_EPISODES):
        raise UsageError(f"The score takes 1 to {MOST_EPISODES:,} episodes, not {episodes!r}.")


def _make_reporters(reporters: list[Reporter | str]) -> list[Reporter]:
    """A name gives way to an instance of the same class, and to a later name for that class."""
    own = [reporter for reporter in reporters if not isinstance(reporter, str)]
    named = [registry().reporters[name]() for name in reporters if isinstance(name, str)]
    by_class = {type(reporter): reporter for reporter in named}
    return [r for kind, r in by_class.items() if kind not in map(type, own)] + own


def _last_agent(
    folder: RunFolder, record: Record, env: "EnvLike | None", own_classes: dict[str, object]
) -> Agent:
    if folder.model.exists() or folder.metrics.exists():
        changed = own_classes | {"total_steps": record.settings.get("total_steps")}
        return load(folder.model, env, device=record.device, **changed)
    # It was killed before its first checkpoint.
    env = registered_id(record.env) if env is None else env
    settings: dict[str, Any] = record.settings | own_classes
    return make(record.algorithm, env, seed=record.seed, device=record.device, **settings)


class _Keeper(Reporter):
    """Keeps the folder in step with the agent. The caller holds the folder's lock."""

    def __init__(
        self, agent: Agent, folder: RunFolder, record: Record, save_every: float, episodes: int
    ) -> None:
        self.agent, self.folder, self.record = agent, folder, record
        self.save_every, self.episodes = save_every, episodes
        self.target = None if record.target_return is None else Target(record.target_return)
        self.signal: int | None = None
        self._saved_at = time.monotonic()
        self._half_done = False
        """An update or a row is under way, so the agent must not replace the last checkpoint."""

    def run(self, reporters: list[Reporter], progress: bool) -> Run:
        agent, folder, record = self.agent, self.folder, self.record
        agent.folder, record.summary = folder.path, None
        # In this order a checkpoint follows its step's rows, and the others find it written.
        listeners = [*([self.target] if self.target else []), self, *reporters]
        steps = max(agent.settings.total_steps - agent.num_timesteps, 0)
        with self._stopping_on_signals():
            folder.write_record(record)
            agent.tally.rows = folder.keep_rows(agent.tally.rows)
            if not folder.model.exists():
                self._save()
            try:
                agent.learn(steps, reporters=listeners, progress=progress)
            except Exception as error:
                if not self._half_done or isinstance(error, NonFiniteError):
                    with suppress(NonFiniteError, OSError):
                        self._save()
                raise
        assert record.summary is not None
        run = Run(agent, folder.path, record.summary)
        if self.signal is not None:
            raise Interrupted(run, self.signal)
        return run

    def on_start(self, agent: Agent) -> None:
        if self.signal is not None:
            agent.stop()

    def on_rollout(self, agent: Agent, rollout: object) -> None:
        self._half_done = True

    def on_update(self, agent: Agent) -> None:
        self._half_done = False
        if time.monotonic() - self._saved_at >= self.save_every:
            self._save()

    def on_log(self, agent: Agent, row: Row) -> None:
        before, self._half_done = self._half_done, True
        self.folder.append_row(row)
        self._half_done = before

    def on_finish(self, agent: Agent) -> None:
        self._save()
        # The final score's row is in no checkpoint's count, so resuming never doubles it.
        self._half_done = True
        score = self.target.confirmation if self.target else None
        if score is None and self.signal is None:
            score = agent.evaluate(self.episodes)
            agent.log({"eval_return": score.mean})
        # Now, since another reporter may take long over its uploads.
        self.record.summary = Summary(
            steps=agent.num_timesteps,
            train_seconds=agent.tally.seconds,
            mean_return=score.mean if score else None,
            std_return=score.std if score else None,
            episodes=len(score.returns) if score else 0,
            reached=None if self.target is None else self.target.confirmation is not None,
            finished=score is not None,
        )
        self.folder.write_record(self.record)

    def _save(self) -> None:
        self.agent.save(self.folder.model)
        self._saved_at = time.monotonic()

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM stops the run so that it is saved. A second acts as usual."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        before = {number: signal.getsignal(number) for number in numbers}

        def put_back() -> None:
            for number, handler in before.items():
                signal.signal(number, handler)

        def stop(number: int, _: object) -> None:
            self.signal = number
            self.agent.stop()
            put_back()

        for number in numbers:
            signal.signal(number, stop)
        try:
            yield
        finally:
            put_back()
