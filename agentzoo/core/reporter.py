"""The way to watch a run."""

from typing import TYPE_CHECKING, Any

from agentzoo.data.requests import Request
from agentzoo.data.rollout import Rollout, VectorStep

if TYPE_CHECKING:
    from agentzoo.run.agent import Agent

Row = dict[str, float]


class Reporter:
    """Override what you need: only those methods are called. Each may call `agent.stop()`."""

    def overrides(self) -> dict[str, Any]:
        """Settings, or a `seed`, that `agentzoo train` must use: a sweep's choices, say."""
        return {}

    def on_start(self, agent: "Agent") -> None:
        """At the start of each `learn`."""

    def on_request(self, agent: "Agent", request: Request) -> None:
        """Before experience is collected."""

    def on_step(self, agent: "Agent", step: VectorStep) -> None:
        """After each step of the envs. Overriding this one slows a compiled task."""

    def on_rollout(self, agent: "Agent", rollout: Rollout) -> None:
        """Between collecting and the update."""

    def on_update(self, agent: "Agent") -> None:
        """After each update."""

    def on_log(self, agent: "Agent", row: Row) -> None:
        """For each row of the log. `row["steps"]` is its place on the env-step axis."""

    def on_finish(self, agent: "Agent") -> None:
        """When `learn` has used its steps or been stopped. Rows can still be logged."""

    def on_end(self, agent: "Agent") -> None:
        """Last of all, even if `learn` failed."""
