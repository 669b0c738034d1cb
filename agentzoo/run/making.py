"""`make` and `load`."""

import numbers
import os
import secrets
from pathlib import Path
from typing import Any

import torch

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.registry import algorithms, registry
from agentzoo.core.settings import Settings
from agentzoo.core.validation import Layer, validate
from agentzoo.data.spaces import Spaces
from agentzoo.envs.source import EnvLike, EnvSource
from agentzoo.errors import UsageError
from agentzoo.models.lookup import OpenLoop
from agentzoo.run import auto, configs, vec_normalize
from agentzoo.run.agent import Agent
from agentzoo.run.checkpoint import Checkpoint, PathLike
from agentzoo.run.devices import choose_device


def make(
    algorithm: str | type[Algorithm[Any]],
    env: "EnvLike",
    *,
    seed: int | None = 0,
    device: str | torch.device = "auto",
    config: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Agent:
    """A new agent. Its settings are the zoo's for this env, then `config`'s, then keywords."""
    automatic = isinstance(algorithm, str) and algorithm.strip().casefold() == "auto"
    if isinstance(algorithm, str) and not automatic:
        algorithm = registry().algorithms[algorithm]
    seed = secrets.randbits(32) if seed is None else seed
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise UsageError(f"seed must be a whole number from 0 up, or None, but it is {seed!r}.")
    source = EnvSource(env)
    name = algorithm if isinstance(algorithm, str) else algorithm.name
    given = [] if config is None else configs.layers_of(Path(config), source, name)
    given.append(Layer(settings))
    kind, advised = auto.choose(source, given) if isinstance(algorithm, str) else (algorithm, [])
    resolved = _resolve(
        kind,
        [*configs.zoo_layers(kind.name, source), *advised, _layers_wanted(kind, given)],
        given,
        source,
    )
    resolved = _fit_spaces(kind, resolved, source.spaces, source.time_limit)
    chosen = choose_device(device, resolved, source.spaces.observations.size)
    agent = Agent(kind, resolved, source.spaces, int(seed), chosen)
    agent.set_env(source)
    return agent


def load(
    path: PathLike,
    env: "EnvLike | None" = None,
    *,
    device: str | torch.device = "auto",
    **settings: Any,
) -> Agent:
    """The agent in a checkpoint or a run's folder, ready to predict or to go on learning.

    An env that was named by its id is made again when it is needed. Keywords change settings.
    """
    checkpoint = Checkpoint(path)
    source = None if env is None else EnvSource(env)
    stored = checkpoint.document.attachments.get(vec_normalize.ATTACHMENT)
    if stored and not (source and vec_normalize.wrapper_of(source.instance)):
        observations = checkpoint.spaces.observations
        observations.preset = vec_normalize.as_preset(stored, observations)
    return revive(checkpoint, source, device, settings)


def revive(
    checkpoint: Checkpoint,
    source: EnvSource | None,
    device: str | torch.device,
    settings: dict[str, Any],
) -> Agent:
    """Like `load`, but observations are taken as they come, even if a `VecNormalize` was stored."""
    kind = registry().algorithms[checkpoint.document.algorithm]
    stored = Layer(checkpoint.settings(replaced=settings), str(checkpoint.location))
    resolved = _resolve(kind, [stored], [Layer(settings)], source)
    resolved = _fit_spaces(kind, resolved, checkpoint.spaces, None)
    chosen = choose_device(device, resolved, checkpoint.spaces.observations.size)
    agent = Agent(kind, resolved, checkpoint.spaces, checkpoint.document.seed, chosen)
    checkpoint.restore(agent)
    if source is not None:
        agent.set_env(source)
    return agent


def _layers_wanted(kind: type[Algorithm[Any]], given: list[Layer]) -> Layer:
    """Whoever gives net_arch or activation means a network, even where the zoo has features."""
    named, wanted = {name for layer in given for name in layer.values}, dict[str, Any]()
    for name in named & {"net_arch", "activation"}:
        wanted |= {"policy": "mlp", f"critic_{name}": None}
    if named & {"critic_net_arch", "critic_activation"}:
        wanted["critic"] = "mlp"
    fields = kind.settings_class.model_fields
    # What the user names wins anyway, and must not cost a choice its options on the way.
    return Layer({k: v for k, v in wanted.items() if k in fields and k not in named})


def _fit_spaces(
    kind: type[Algorithm[Any]], settings: Settings, spaces: Spaces, time_limit: int | None
) -> Settings:
    """Make `spaces` what the policy sees. An open-loop policy spans an episode, by default."""
    builder = registry().policies[settings.policy] if isinstance(settings.policy, str) else None
    open_loop = isinstance(builder, type) and issubclass(builder, OpenLoop)
    spaces.adapt(open_loop, settings.action_bins)
    check_actions(kind, spaces)
    if not open_loop or "steps" in settings.policy_options:
        return settings
    steps = time_limit or settings.max_episode_steps
    if steps is None:
        raise UsageError(
            f"The policy {settings.policy!r} needs an episode's length, and the env states none. "
            "Set max_episode_steps."
        )
    return settings.model_copy(
        update={"policy_options": settings.policy_options | {"steps": steps}}
    )


def check_actions(kind: type[Algorithm[Any]], spaces: Spaces) -> None:
    actions = spaces.actions
    if actions.kind not in kind.actions:
        able = [name for name, other in algorithms().items() if actions.kind in other.actions]
        raise UsageError(
            f"{kind.name} needs {' or '.join(kind.actions)} actions, but this env's are "
            f"{actions.space}. These algorithms can serve it: {', '.join(able)}."
            + (" Or set action_bins." if actions.kind == "continuous" else "")
        )


def _resolve(
    kind: type[Algorithm[Any]], defaults: list[Layer], given: list[Layer], source: EnvSource | None
) -> Settings:
    """Validate the settings, and fit them to an env whose number of copies is fixed."""
    settings = validate(kind.settings_class, kind.name, [*defaults, *given])
    count = source.fixed_count if source else None
    if count is None or count == settings.n_envs:
        return settings
    named = {name for layer in given for name in layer.values}
    if "n_envs" in given[-1].values:
        raise UsageError(
            f"n_envs is {settings.n_envs}, but the env that was passed holds {count}. Leave n_envs "
            "out, or pass an id or a function that makes the env."
        )
    fitted = {"n_envs": count}
    if (name := settings.per_env_steps) and name not in named:
        fitted[name] = max(round(getattr(settings, name) * settings.n_envs / count), 1)
    return validate(kind.settings_class, kind.name, [*defaults, *given, Layer(fitted)])
