"""A reporter that keeps the agent whose logged return is the highest so far."""

import math

import agentzoo as az


class KeepBest(az.Reporter):
    def on_start(self, agent: az.Agent) -> None:
        if agent.folder is None:
            raise az.UsageError("keep-best needs somewhere to write: set agent.folder.")
        self.path = agent.folder / "best.zip"

    def on_log(self, agent: az.Agent, row: dict[str, float]) -> None:
        # Attachments are saved with the agent, so a resumed run knows the score to beat.
        if row.get("return", -math.inf) > agent.attachments.get("best_return", -math.inf):
            agent.attachments["best_return"] = row["return"]
            agent.save(self.path)
