"""Running totals between one row of the log and the next."""

from dataclasses import dataclass

from agentzoo.core.reporter import Row
from agentzoo.data.rollout import Rollout


@dataclass(slots=True)
class Tally:
    """It is saved with the agent, so a resumed run logs the rows that an unbroken one would."""

    rows: int = 0
    """How many rows have been logged."""
    logged_steps: int = 0
    seconds: float = 0.0
    """Time spent learning, without what reporters took."""
    logged_seconds: float = 0.0
    episodes: int = 0
    logged_episodes: int = 0
    returns: float = 0.0
    lengths: int = 0

    def add(self, rollout: Rollout) -> None:
        if count := len(rollout.episode_returns):
            self.episodes += count
            self.returns += float(rollout.episode_returns.sum())
            self.lengths += int(rollout.episode_lengths.sum())

    def close_row(self, steps: int, updates: int) -> Row:
        row = {
            "steps": steps,
            "updates": updates,
            "episodes": self.episodes,
            "seconds": self.seconds,
        }
        row["steps_per_second"] = (steps - self.logged_steps) / max(
            self.seconds - self.logged_seconds, 1e-9
        )
        if count := self.episodes - self.logged_episodes:
            row["return"], row["length"] = self.returns / count, self.lengths / count
        self.logged_steps, self.logged_seconds, self.logged_episodes = (
            steps,
            self.seconds,
            self.episodes,
        )
        self.returns, self.lengths = 0.0, 0
        return row
