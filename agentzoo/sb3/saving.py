"""What an SB3 model keeps in a checkpoint beyond its agent. It is JSON, like the rest."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, NonNegativeInt, ValidationError
from stable_baselines3.common.buffers import (
    DictReplayBuffer,
    DictRolloutBuffer,
    ReplayBuffer,
    RolloutBuffer,
)
from stable_baselines3.her import GoalSelectionStrategy, HerReplayBuffer

from agentzoo.core.registry import registry
from agentzoo.errors import CheckpointError, UsageError
from agentzoo.run.agent import Agent
from agentzoo.run.checkpoint import Checkpoint
from agentzoo.run.making import revive
from agentzoo.sb3 import architecture
from agentzoo.sb3.keywords import OPTIMIZER, as_settings

ATTACHMENT = "sb3"
FORMAT = 1

_log = logging.getLogger("agentzoo")
_BUFFERS = (RolloutBuffer, DictRolloutBuffer, ReplayBuffer, DictReplayBuffer, HerReplayBuffer)
_CLASSES = architecture.STOCK_CLASSES | {kind.__name__: kind for kind in _BUFFERS}
# Settings that can hold classes, which the core's part of the file only notes.
_FROM_POLICY_KWARGS = ("policy_options", "critic_options", "optimizer", "optimizer_options")


class Progress(BaseModel, defer_build=True):
    """It counts only while the agent stands at `agent_steps`, and has not learned elsewhere."""

    agent_steps: NonNegativeInt
    num_timesteps: NonNegativeInt
    episodes: NonNegativeInt
    ep_info_buffer: list[dict[str, Any]]
    last_obs: Any


class Stored(BaseModel, defer_build=True):
    format: int = FORMAT
    keywords: dict[str, Any] = {}
    """Those of the constructor that are no settings, in the form of `to_json`."""
    attributes: dict[str, Any] = {}
    """Plain data that the user has put on the model."""
    action_noise: dict[str, Any] | None = None
    progress: Progress | None = None


def to_json(value: Any) -> Any:
    """One of the libraries' own classes is named. Any other object leaves only a note."""
    if isinstance(value, np.ndarray):
        return {"$array": value.tolist(), "dtype": str(value.dtype)}
    if isinstance(value, GoalSelectionStrategy):
        return value.name
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, dict):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, tuple):
        return {"$tuple": to_json(list(value))}
    if value is None or type(value) in (bool, int, float, str):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    return {"$class" if _CLASSES.get(name) is value else "$own": name}


def from_json(value: Any, keyword: str) -> Any:
    match value:
        case {"$own": name}:
            raise UsageError(
                f"This model was made with your own {name}. A checkpoint holds no code, so pass "
                f"it again: load(path, {keyword}=...)."
            )
        case {"$class": name}:
            if name not in _CLASSES:
                raise CheckpointError(f"The checkpoint's {keyword} names an unknown {name!r}.")
            return _CLASSES[name]
        case {"$array": items, "dtype": dtype}:
            return np.array(items, dtype)
        case {"$tuple": items}:
            return tuple(from_json(items, keyword))
        case dict():
            return {key: from_json(item, keyword) for key, item in value.items()}
        case list():
            return [from_json(item, keyword) for item in value]
    return value


def is_plain(value: Any) -> bool:
    children = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return all(map(is_plain, children))
    return isinstance(value, bool | int | float | str | np.generic | None)


def stored_in(checkpoint: Checkpoint) -> Stored:
    """Empty for a checkpoint of the native API."""
    contents = checkpoint.document.attachments.get(ATTACHMENT, {})
    try:
        stored = Stored.model_validate(contents)
    except ValidationError as error:
        raise CheckpointError(f"{checkpoint.location} is damaged: {error}") from None
    if stored.format > FORMAT:
        raise CheckpointError(f"{checkpoint.location} is from a newer agentzoo. Upgrade.")
    return stored


def reopen(
    checkpoint: Checkpoint, n_envs: int | None, device: Any, given: Mapping[str, Any]
) -> tuple[Agent, dict[str, Any]]:
    """The agent, and the keywords that describe its networks. `given` may hold settings too."""
    kind, stored = registry().algorithms[checkpoint.document.algorithm], stored_in(checkpoint)
    settings, keywords = dict(given), {}
    for name in OPTIMIZER:
        if name in stored.keywords:
            keywords[name] = settings.pop(name, stored.keywords[name])
    again = settings.pop("policy_kwargs", None) or {}
    kept = {k: v for k, v in stored.keywords.get("policy_kwargs", {}).items() if k not in again}
    keywords["policy_kwargs"] = policy_kwargs = from_json(kept, "policy_kwargs") | again
    named = stored.keywords.get("policy")
    keywords["policy"] = policy = architecture.policy_choice(
        kind, settings.pop("policy", named if isinstance(named, str) else None)
    )
    if policy is not None:
        observations = checkpoint.spaces.observations
        made = architecture.network_settings(kind, policy, policy_kwargs, observations)
        made |= architecture.optimizer_settings(kind, policy_kwargs, keywords)
        wanted = made if again or "policy" in given else _FROM_POLICY_KWARGS
        settings = {name: made[name] for name in wanted if name in made} | settings
    elif again:
        raise UsageError(f"{checkpoint.location} has no policy_kwargs. Pass its settings by name.")
    if n_envs is not None:
        settings["n_envs"] = n_envs
    return revive(checkpoint, None, usable(device), as_settings(kind, settings)), keywords


def usable(device: torch.device | str) -> torch.device | str:
    """SB3 falls back to the CPU, so a script that names CUDA runs anywhere."""
    if str(device).startswith("cuda") and not torch.cuda.is_available():
        _log.warning("device is %s, but torch finds no CUDA device. Using the CPU.", device)
        return "cpu"
    return device


def to_write(path: Any, suffix: str) -> Any:
    """The suffix is added unless the name has one. The `.5` of `lr0.5` is none."""
    if not isinstance(path, str | os.PathLike):
        return path
    path = Path(path).expanduser()
    return path if path.suffix[1:].isalpha() else Path(f"{path}{suffix}")


def to_read(path: Any, suffix: str) -> Any:
    """What `to_write` would have written, if that is there."""
    written = to_write(path, suffix)
    return written if not isinstance(written, Path) or written.is_file() else Path(path)
