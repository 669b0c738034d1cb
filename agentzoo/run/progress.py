"""The progress bar."""

import sys
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from agentzoo.core.reporter import Reporter, Row

if TYPE_CHECKING:
    from agentzoo.run.agent import Agent

_LINES_WITHOUT_A_TERMINAL = 10


class ProgressBar(Reporter):
    """On standard error. Where that is a file or a pipe, it prints a line for each tenth."""

    def on_start(self, agent: "Agent") -> None:
        self.console = Console(stderr=True)
        self.live = self.console.is_terminal or self.console.is_jupyter
        self.bar = Progress(
            BarColumn(16),
            TextColumn("{task.fields[status]}"),
            TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            console=self.console,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not self.live,
        )
        self.title, self.score, self.lines = f"{agent.name} on {agent.env_name}", "-", 0
        self.task = self.bar.add_task(
            self.title, total=agent.goal, completed=agent.num_timesteps, status=""
        )
        if self.live:
            # On a line of its own, since the numbers nearly fill 80 columns.
            self.console.print(self.title, markup=False, highlight=False, emoji=False)
            self.bar.start()

    def on_log(self, agent: "Agent", row: Row) -> None:
        if "return" in row:
            self.score = f"{row['return']:,.1f}"
        if "steps_per_second" in row:
            status = f"{agent.num_timesteps:,} steps  return {self.score}  "
            status += f"{row['steps_per_second']:,.0f} steps/s"
            self.bar.update(self.task, completed=agent.num_timesteps, status=status)
            due = _LINES_WITHOUT_A_TERMINAL * agent.num_timesteps // agent.goal
            if not self.live and due > self.lines:
                self.lines = due
                print(f"{self.title}: {status}", file=sys.stderr)

    def on_end(self, agent: "Agent") -> None:
        if self.live:
            self.bar.stop()
