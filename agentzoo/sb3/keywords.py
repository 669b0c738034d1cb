"""SB3's constructor keywords, as settings. One that cannot be honoured is refused by name."""

import functools
import inspect
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import stable_baselines3 as sb3

from agentzoo.core.algorithm import Algorithm
from agentzoo.errors import UsageError

Kind = type[Algorithm[Any]]


class Twin(NamedTuple):
    """An SB3 class whose keywords and defaults are taken over."""

    original: Any
    settings: dict[str, Any]
    """What it does where it has no keyword."""
    layers: list[int]
    layers_after_cnn: list[int]
    shares_extractor: bool = False
    critics: int = 1


_RAW = {"n_envs": 1, "normalize_observations": False}
_PLAIN = _RAW | {"rescale_values": False}
_ON_POLICY, _NO_NOISE = (
    _PLAIN | {"log_std_init": 0.0, "activation": "tanh"},
    _PLAIN | {"noise_std": 0.0},
)
TWINS = {
    "a2c": Twin(sb3.A2C, _ON_POLICY, [64, 64], [], shares_extractor=True),
    "ppo": Twin(sb3.PPO, _ON_POLICY, [64, 64], [], shares_extractor=True),
    "ddpg": Twin(sb3.DDPG, _NO_NOISE, [400, 300], [256, 256]),
    "td3": Twin(sb3.TD3, _NO_NOISE, [400, 300], [256, 256], critics=2),
    "sac": Twin(sb3.SAC, _PLAIN, [256, 256], [256, 256], critics=2),
    "dqn": Twin(sb3.DQN, _RAW | {"target": "max", "loss": "huber"}, [64, 64], []),
}

COMMON: dict[str, Any] = {
    "policy_kwargs": None,
    "stats_window_size": 100,
    "tensorboard_log": None,
    "verbose": 0,
    "seed": None,
    "device": "auto",
    "_init_setup_model": True,
}
OFF_POLICY: dict[str, Any] = dict.fromkeys(
    ["action_noise", "replay_buffer_class", "replay_buffer_kwargs"]
)
ON_POLICY: dict[str, Any] = dict.fromkeys(["rollout_buffer_class", "rollout_buffer_kwargs"])
OPTIMIZER = ("use_rms_prop", "rms_prop_eps")

_NO_SDE = "there is no state-dependent exploration"
# For each: the values that ask for nothing, and why no other is possible.
_UNSUPPORTED: dict[str, tuple[tuple[Any, ...], str]] = {
    "use_sde": ((False,), _NO_SDE),
    "sde_sample_freq": ((-1,), _NO_SDE),
    "full_std": ((True,), _NO_SDE),
    "use_expln": ((False,), _NO_SDE),
    "squash_output": ((False,), _NO_SDE),
    "optimize_memory_usage": ((False,), "each step keeps its next observation"),
}
# SB3 lets these be 0, and RL Zoo's enjoy sets them so. The core wants them positive.
_MAY_BE_ZERO = ("learning_rate", "clip_range")


def setting_names(kind: Kind) -> list[str]:
    """Apart from `policy`, which is the constructor's first argument."""
    return [
        name for name in kind.settings_class.model_fields if name not in ("policy", "schedules")
    ]


@functools.cache
def sb3_defaults(kind: Kind) -> dict[str, Any]:
    """The keywords of the algorithm's twin, in SB3's order."""
    if kind.name not in TWINS:
        return {}
    parameters = inspect.signature(TWINS[kind.name].original).parameters
    return {name: p.default for name, p in parameters.items() if p.default is not p.empty}


def signature(kind: Kind) -> inspect.Signature:
    parameter, twin = inspect.Parameter, sb3_defaults(kind)
    either, named = parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY
    return inspect.Signature(
        [
            *(parameter(name, either) for name in ("self", "policy", "env")),
            *(parameter(name, either, default=value) for name, value in twin.items()),
            *(parameter(n, named, default=value) for n, value in COMMON.items() if n not in twin),
            parameter("settings", parameter.VAR_KEYWORD),
        ]
    )


def default_settings(kind: Kind) -> dict[str, Any]:
    """A twin names every setting, so that nothing comes from the zoo's tuned ones."""
    if kind.name not in TWINS:
        return {}
    fields, theirs = kind.settings_class.model_fields, sb3_defaults(kind)
    ours = {name: theirs.get(name, fields[name].default) for name in setting_names(kind)}
    return as_settings(kind, ours) | TWINS[kind.name].settings


def as_settings(kind: Kind, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Unknown names are passed on, for the core to refuse with the nearest valid one."""
    settings = {}
    for name, value in keywords.items():
        if name == "train_freq" and isinstance(value, tuple | list):
            if len(value) != 2 or getattr(value[1], "value", value[1]) != "step":
                raise refusal(kind, name, value, "updates follow a number of steps")
            value = value[0]
        if name == "target_entropy" and value == "auto":
            value = None
        if name == "ent_coef" and str(value).startswith("auto_"):
            value, settings["ent_coef_init"] = value.split("_", 1)
        if name in _MAY_BE_ZERO and _is_zero(value):
            value = sys.float_info.min
        if name in kind.settings_class.model_fields or not asks_nothing(kind, name, value):
            settings[name] = value
    return settings


def asks_nothing(kind: Kind, name: str, value: Any) -> bool:
    """Whether this is an unsupported keyword, switched off. Switched on, it is refused."""
    if name in _UNSUPPORTED:
        harmless, reason = _UNSUPPORTED[name]
    elif name == "n_critics" and kind.name in TWINS:
        harmless, reason = (TWINS[kind.name].critics,), "the algorithm fixes their number"
    elif name in sb3_defaults(kind):
        harmless, reason = (sb3_defaults(kind)[name],), "it supports only SB3's default"
    else:
        return False
    if value not in harmless:
        raise refusal(kind, name, value, reason)
    return True


def refusal(kind: Kind, name: str, value: Any, reason: str) -> UsageError:
    shown = getattr(value, "__name__", None) or repr(value)
    return UsageError(f"agentzoo's {kind.name} cannot honour {name}={shown}: {reason}.")


def _is_zero(value: Any) -> bool:
    values = [value(left) for left in (1.0, 0.5, 0.0)] if callable(value) else [value]
    return all(type(each) in (int, float) and each == 0 for each in values)
