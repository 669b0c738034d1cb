"""A run that lives in a folder: its log, its checkpoints, its target and its final score."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentzoo.core.registry import registry
from agentzoo.core.reporter import Reporter, Row
from agentzoo.errors import NonFiniteError
from agentzoo.run.agent import Agent
from agentzoo.run.evaluation import Evaluation
from agentzoo.run.folder import Record, RunFolder, Summary
from agentzoo.run.target import Target


class Training(Reporter):
    """The caller holds the folder's lock."""

    def __init__(
        self, agent: Agent, folder: RunFolder, record: Record, save_every: float, episodes: int
    ) -> None:
        self.agent, self.folder, self.record = agent, folder, record
        self.save_every, self.episodes = save_every, episodes
        self.target = None if record.target_return is None else Target(record.target_return)
        self.score: Evaluation | None = None
        self.signal: int | None = None
        """The signal that stopped the run, if one did."""
        self._saved_at = time.monotonic()
        self._in_update = False

    def run(self, reporters: list[Reporter], progress: bool) -> Summary:
        agent, folder = self.agent, self.folder
        agent.folder = folder.path
        folder.write_record(self.record)
        folder.keep_rows(agent.tally.rows)
        # In this order a checkpoint follows its step's rows, and the others find it written.
        listeners = [*([self.target] if self.target else []), self, *reporters]
        with self._stopping_on_signals():
            try:
                agent.learn(
                    max(agent.settings.total_steps - agent.num_timesteps, 0),
                    reporters=listeners,
                    progress=progress,
                )
            except Exception as error:
                # An update that was left half done must not replace the last good checkpoint.
                if not self._in_update or isinstance(error, NonFiniteError):
                    with suppress(NonFiniteError, OSError):
                        agent.save(folder.model)
                raise
        score = self.score
        self.record.summary = Summary(
            steps=agent.num_timesteps,
            train_seconds=agent.tally.seconds,
            mean_return=score.mean if score else None,
            std_return=score.std if score else None,
            episodes=len(score.returns) if score else 0,
            reached=None if self.target is None else self.target.confirmation is not None,
            finished=score is not None,
        )
        folder.write_record(self.record)
        return self.record.summary

    def on_start(self, agent: Agent) -> None:
        if self.signal is not None:
            agent.stop()

    def on_rollout(self, agent: Agent, rollout: object) -> None:
        self._in_update = True

    def on_update(self, agent: Agent) -> None:
        self._in_update = False
        if time.monotonic() - self._saved_at >= self.save_every:
            agent.save(self.folder.model)
            self._saved_at = time.monotonic()

    def on_log(self, agent: Agent, row: Row) -> None:
        self.folder.append_row(row)

    def on_finish(self, agent: Agent) -> None:
        agent.save(self.folder.model)
        if self.signal is None:
            self.score = self.target.confirmation if self.target else None
            if self.score is None:
                self.score = agent.evaluate(self.episodes)
                agent.log({"eval_return": self.score.mean})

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


def make_reporters(names: list[str]) -> list[Reporter]:
    return [registry().reporters[name]() for name in names]
