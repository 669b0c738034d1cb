"""Reporters that give SB3's callbacks, logger and action noise their turns in the core's loop."""

import sys
import time
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance, safe_mean

from agentzoo.core.reporter import Reporter
from agentzoo.data.requests import Request, Steps
from agentzoo.data.rollout import TOTAL, Rollout, VectorStep
from agentzoo.data.spaces import Array
from agentzoo.run.agent import Agent
from agentzoo.sb3 import noise
from agentzoo.sb3.envs import Tap
from agentzoo.sb3.rollouts import decoded, values_and_advantages

if TYPE_CHECKING:
    from agentzoo.sb3.model import Model


class Logging(Reporter):
    """Enough for an id without a callback, where nothing needs to see single steps."""

    def __init__(self, model: "Model", log_interval: int | None) -> None:
        self.model, self.iteration = model, 0
        self._counts = vars(model)  # Past the model's `__setattr__`, which checks for settings.
        is_read = model._custom_logger or model.logger.output_formats
        self._interval = log_interval if is_read else None
        self._by_episodes, self._rounds = model.replay_buffer is not None, model._episode_num
        # Making a dict for each episode would cost as much as a compiled task takes to run it.
        self._recent: deque[tuple[Array, Array]] = deque(maxlen=model._stats_window_size)

    def on_request(self, agent: Agent, request: Request) -> None:
        action_noise = self.model.action_noise
        if action_noise is not None and isinstance(request, Steps) and request.epsilon < 1:
            size, request.noise_std = agent.spaces.actions.size, 0.0
            request.noise = noise.draw(action_noise, agent.algorithm.random, request.count, size)

    def on_rollout(self, agent: Agent, rollout: Rollout) -> None:
        self._counts["num_timesteps"] += rollout.steps
        self._counts["_rollout"] = rollout
        if ended := len(rollout.episode_returns):
            self._counts["_episode_num"] += ended
            self._recent.append((rollout.episode_returns, rollout.episode_lengths))
        self._after_rollout(rollout)

    def on_finish(self, agent: Agent) -> None:
        self._list_episodes()
        record_training(self.model)

    def _after_rollout(self, rollout: Rollout) -> None:
        model = self.model
        self.iteration += 1
        self._counts["_current_progress_remaining"] = 1 - model.num_timesteps / max(
            model._total_timesteps, 1
        )
        if model.action_noise is not None and len(rollout.episode_returns):
            each = noise.processes(model.action_noise)
            ended = (rollout.terminated + rollout.truncated).view(len(each), -1).any(1)
            for lane in ended.nonzero().ravel().tolist():
                each[lane].reset()
        if not self._interval:
            return
        if self._by_episodes:
            before, self._rounds = self._rounds, model._episode_num
            is_due = before // self._interval < self._rounds // self._interval
        else:
            is_due = self.iteration % self._interval == 0
        if is_due:
            self._list_episodes()
            self._record_fit(rollout)
            model.dump_logs(0 if self._by_episodes else self.iteration)

    def _list_episodes(self) -> None:
        buffer = self.model.ep_info_buffer
        assert buffer is not None
        if self._recent:
            latest = slice(-self.model._stats_window_size, None)
            columns = zip(*self._recent, strict=True)
            returns, lengths = (np.concatenate(parts)[latest].tolist() for parts in columns)
            buffer.extend({"r": r, "l": int(n)} for r, n in zip(returns, lengths, strict=True))
            self._recent.clear()

    def _record_fit(self, rollout: Rollout) -> None:
        model = self.model
        if model.policy.has_values and "gae_lambda" in vars(model) and len(rollout) > 1:
            values, advantages = (
                each.numpy(force=True) for each in values_and_advantages(model.agent, rollout)
            )
            fit = explained_variance(values, values + advantages)
            model.logger.record("train/explained_variance", fit)


class Calling(Logging):
    """Calls the callback once for each step of the envs. `tap` is None if the core runs an id."""

    def __init__(
        self, model: "Model", log_interval: int | None, callback: BaseCallback, tap: Tap | None
    ) -> None:
        super().__init__(model, log_interval)
        self._callback, self._tap = callback, tap

    def on_request(self, agent: Agent, request: Request) -> None:
        self._callback.on_rollout_start()
        super().on_request(agent, request)

    def on_step(self, agent: Agent, step: VectorStep) -> None:
        model, counts = self.model, self._counts
        seen = self._tapped(self._tap, step) if self._tap else self._rebuilt(agent, step)
        # A VecEnv moves all its envs, even those whose episode for this request is over.
        counts["num_timesteps"] += model.n_envs if self._tap else len(step.lanes)
        counts["_last_obs"] = seen["new_obs"]
        self._callback.update_locals(seen)
        if not self._callback.on_step():
            agent.stop()
        if ended := np.count_nonzero(seen["dones"]):
            counts["_episode_num"] += int(ended)
            model._update_info_buffer(seen["infos"], seen["dones"])

    def on_rollout(self, agent: Agent, rollout: Rollout) -> None:
        self._counts["_rollout"] = rollout
        self._callback.update_locals({"rollout": rollout, "iteration": self.iteration})
        self._callback.on_rollout_end()
        self._after_rollout(rollout)

    def on_update(self, agent: Agent) -> None:
        record_training(self.model)

    def _tapped(self, tap: Tap, step: VectorStep) -> dict[str, Any]:
        new_obs, rewards, dones, infos = tap.result
        if self.model._borrowed is not None:
            self.model._borrowed.add(step.rows.actions.numpy())
        if len(step.lanes) < tap.num_envs:
            # The other envs only wait, so an episode that they end is not the policy's.
            live = np.zeros(tap.num_envs, bool)
            live[step.lanes] = True
            infos = [
                {k: v for k, v in info.items() if k != "episode"} if idle else info
                for info, idle in zip(infos, dones & ~live, strict=True)
            ]
            dones = dones & live
        return _locals(tap.actions, new_obs, rewards, dones, infos)

    def _rebuilt(self, agent: Agent, step: VectorStep) -> dict[str, Any]:
        """What a monitored `VecEnv` would have given. An env that only waits shows zeros."""
        count, lanes = self.model.n_envs, step.lanes
        table = np.zeros((count, step.rows.table.shape[1]), np.float32)
        table[lanes] = step.rows.table.numpy()
        rows: Any = type(step.rows)(table, step.rows.observation_size)  # type: ignore[arg-type]
        new_obs = decoded(agent.spaces.observations.parts[0], rows.next_observations)
        dones = rows.terminated + rows.truncated > 0
        infos = [dict(info) for info in step.infos or [{}] * count]
        for lane in dones.nonzero()[0]:
            seconds = (time.time_ns() - self.model.start_time) / 1e9
            episode = {"r": float(table[lane, TOTAL]), "l": int(rows.time[lane]) + 1, "t": seconds}
            infos[lane] |= {"episode": episode, "terminal_observation": new_obs[lane]}
            infos[lane]["TimeLimit.truncated"] = bool(rows.truncated[lane])
        actions = agent.spaces.actions.decode(rows.actions)
        return _locals(actions, new_obs, rows.rewards, dones, infos)


def _locals(
    actions: Array, new_obs: Any, rewards: Array, dones: Array, infos: Any
) -> dict[str, Any]:
    return {
        "actions": actions,
        "clipped_actions": actions,
        "new_obs": new_obs,
        "rewards": rewards,
        "dones": dones,
        "infos": infos,
    }


def record_training(model: "Model") -> None:
    """The latest update's numbers, under SB3's names."""
    agent, record = model.agent, model.logger.record
    if not model._n_updates:
        return
    record("train/n_updates", model._n_updates, exclude="tensorboard")
    if hasattr(settings := agent.algorithm.settings, "learning_rate"):
        record("train/learning_rate", settings.learning_rate)
    for name, value in agent.metrics.items():
        number = value.item() if isinstance(value, torch.Tensor) else float(value)
        if name == "entropy":
            name, number = "entropy_loss", -number
        record(f"train/{name}", number)
    if (log_std := getattr(model.policy, "log_std", None)) is not None:
        record("train/std", float(np.exp(log_std.numpy(force=True)).mean()))


def record_progress(model: "Model", iteration: int) -> None:
    record, episodes = model.logger.record, model.ep_info_buffer
    seconds = max((time.time_ns() - model.start_time) / 1e9, sys.float_info.epsilon)
    if iteration:
        record("time/iterations", iteration, exclude="tensorboard")
    if model.replay_buffer is not None:
        record("time/episodes", model._episode_num, exclude="tensorboard")
    record("time/fps", int((model.num_timesteps - model._num_timesteps_at_start) / seconds))
    record("time/time_elapsed", int(seconds), exclude="tensorboard")
    record("time/total_timesteps", model.num_timesteps, exclude="tensorboard")
    if episodes:
        record("rollout/ep_rew_mean", safe_mean([episode["r"] for episode in episodes]))
        record("rollout/ep_len_mean", safe_mean([episode["l"] for episode in episodes]))
    if model.ep_success_buffer:
        record("rollout/success_rate", safe_mean(list(model.ep_success_buffer)))
