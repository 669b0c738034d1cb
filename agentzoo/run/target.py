"""Stops a run once it reaches a score."""

from typing import TYPE_CHECKING

from agentzoo.core.reporter import Reporter
from agentzoo.run.evaluation import Evaluation

if TYPE_CHECKING:
    from agentzoo.run.agent import Agent

_CHECKED_EPISODES, _CONFIRMING_EPISODES = 10, 30
_GROWTH = 1.1
# Well apart from the seeds that `evaluate` uses by default.
_FIRST_SEED, _CHECKS_WITH_OWN_SEEDS = 1 << 23, 100_000


class Target(Reporter):
    """Each time the step count has grown by a tenth, it tries 10 episodes on the env itself.

    If they reach `score`, 30 more must too. Every check has seeds of its own.
    """

    def __init__(self, score: float) -> None:
        self.score = score
        self.confirmation: Evaluation | None = None
        """The confirming episodes, once the score has been reached."""

    def on_start(self, agent: "Agent") -> None:
        # In the checkpoint, so that a resumed run checks where an unbroken one would.
        self._state = agent.attachments.setdefault("target", {"checks": 0, "steps": 0})
        if self._state.get("reached_at") == agent.num_timesteps:
            self._check(agent, self._state["checks"] - 1)

    def on_update(self, agent: "Agent") -> None:
        state, steps = self._state, agent.num_timesteps
        if steps >= min(max(_GROWTH * state["steps"], state["steps"] + 200), agent.goal):
            state["checks"], state["steps"] = state["checks"] + 1, steps
            agent.log({"eval_return": self._check(agent, state["checks"] - 1)})

    def _check(self, agent: "Agent", number: int) -> float:
        seed = _FIRST_SEED + number % _CHECKS_WITH_OWN_SEEDS * (
            _CHECKED_EPISODES + _CONFIRMING_EPISODES
        )
        result = agent.evaluate(_CHECKED_EPISODES, first_seed=seed)
        if result.mean >= self.score:
            result = agent.evaluate(_CONFIRMING_EPISODES, first_seed=seed + _CHECKED_EPISODES)
            if result.mean >= self.score:
                self.confirmation, self._state["reached_at"] = result, agent.num_timesteps
                agent.stop()
        return result.mean
