"""`model.rollout_buffer`: the latest rollout, laid out as SB3 does, for callbacks to read."""

from typing import Any

import torch
from gymnasium.spaces import Dict
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from torch import Tensor

from agentzoo.data.rollout import Rollout
from agentzoo.data.spaces import Array, ObservationPart
from agentzoo.run.agent import Agent


def values_and_advantages(agent: Agent, rollout: Rollout) -> tuple[Tensor, Tensor]:
    algorithm: Any = agent.algorithm
    settings = algorithm.settings
    advantages, targets = algorithm.critic.advantages(rollout, settings.gamma, settings.gae_lambda)
    return targets - advantages, advantages


def decoded(part: ObservationPart, flat: Array) -> Array:
    """One part of a batch of flat observations, as the env gave it."""
    values = flat[:, part.columns]
    if part.one_hot:
        spans = zip(part.firsts, part.counts, part.starts, strict=True)
        choices = [torch.from_numpy(values[:, a : a + n].argmax(1) + low) for a, n, low in spans]
        values = torch.stack(choices, 1).numpy()
    return values.reshape(-1, *part.shape).astype(part.space.dtype)


def empty_buffer(agent: Agent, kind: Any, options: dict[str, Any] | None) -> Any:
    settings: Any = agent.settings
    spaces = agent.spaces.observations.space, agent.spaces.actions.space
    kind = kind or (DictRolloutBuffer if isinstance(spaces[0], Dict) else RolloutBuffer)
    return kind(
        settings.n_steps,
        *spaces,
        device=agent.device,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        n_envs=settings.n_envs,
        **options or {},
    )


@torch.no_grad()
def fill(buffer: Any, agent: Agent, rollout: Rollout) -> None:
    """The update never reads the buffer, so its arrays refuse to be written to."""

    def by_step(rows: Tensor | Array, like: Array) -> Array:
        by_env = torch.as_tensor(rows).numpy(force=True).reshape(buffer.n_envs, -1, *like.shape[2:])
        array: Array = by_env.swapaxes(0, 1).astype(like.dtype)
        array.flags.writeable = False
        return array

    flat, actions = rollout.observations.numpy(force=True), agent.spaces.actions
    for part in agent.spaces.observations.parts:
        owner = buffer.observations if part.path else vars(buffer)
        key: Any = part.path[0] if part.path else "observations"
        owner[key] = by_step(decoded(part, flat), owner[key])
    values, advantages = values_and_advantages(agent, rollout)
    log_probs = agent.policy.distribution(rollout.observations).log_prob(rollout.actions)
    stretch = torch.tensor(actions.radius).log().sum() if actions.kind == "continuous" else 0
    columns = {
        "actions": rollout.actions.numpy(force=True) * actions.radius + actions.centre,
        "rewards": rollout.rewards,
        "episode_starts": rollout.time == 0,
        "values": values,
        "advantages": advantages,
        "returns": values + advantages,
        "log_probs": log_probs - float(stretch),
    }
    for name, rows in columns.items():
        setattr(buffer, name, by_step(rows, getattr(buffer, name)))
    buffer.pos, buffer.full = buffer.buffer_size, True
