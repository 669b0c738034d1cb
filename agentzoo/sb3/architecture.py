"""SB3's policy names and `policy_kwargs`, as settings."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common import policies
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor, NatureCNN
from torch import nn

from agentzoo.core.registry import registry
from agentzoo.data.spaces import Observations
from agentzoo.errors import UsageError, suggest
from agentzoo.sb3.keywords import TWINS, Kind, asks_nothing, refusal, sb3_defaults

EXTRACTORS: dict[str, Any] = {
    "MlpPolicy": FlattenExtractor,
    "CnnPolicy": NatureCNN,
    "MultiInputPolicy": CombinedExtractor,
    "LinearPolicy": FlattenExtractor,
}
OPTIMIZERS: dict[str, Any] = {
    "adam": torch.optim.Adam,
    "rmsprop": torch.optim.RMSprop,
    "sgd": torch.optim.SGD,
}
STOCK_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *EXTRACTORS.values(),
        RMSpropTFLike,
        *(getattr(nn, name) for name in nn.modules.activation.__all__),
        *(kind for kind in vars(torch.optim).values() if isinstance(kind, type)),
    )
}
"""The classes in `policy_kwargs` that a checkpoint may name."""

_POLICY_NAMES: dict[Any, str] = {
    kind: name for twin in TWINS.values() for name, kind in twin.original.policy_aliases.items()
}
_ACTIVATIONS: dict[Any, str] = {nn.Tanh: "tanh", nn.ReLU: "relu"}
_EXTRACTOR_KEYS = ("features_extractor_class", "features_extractor_kwargs", "normalize_images")
# For each key: the setting that an algorithm must have to honour it.
_KEYS = dict.fromkeys((*_EXTRACTOR_KEYS, "net_arch", "activation_fn", "ortho_init"), "policy") | {
    "log_std_init": "log_std_init",
    "optimizer_class": "optimizer",
    "optimizer_kwargs": "optimizer",
    "share_features_extractor": "critic",
}


def policy_choice(kind: Kind, policy: Any) -> Any:
    """One of `EXTRACTORS`, a registered name or a torch module class."""
    policy = _POLICY_NAMES.get(policy, policy)
    if isinstance(policy, type) and issubclass(policy, policies.BasePolicy):
        raise refusal(
            kind,
            "policy",
            policy,
            "an SB3 policy class holds its own actor, critic and optimiser. Pass a "
            "features_extractor_class, or a torch module class that takes (inputs, outputs)",
        )
    known = [*EXTRACTORS, *registry().policies.usable()]
    if isinstance(policy, str) and policy not in known:
        raise UsageError(f"Policy {policy} unknown. {suggest(policy, known)}")
    return policy


def network_settings(
    kind: Kind, policy: Any, given: Mapping[str, Any], observations: Observations
) -> dict[str, Any]:
    fields, twin = kind.settings_class.model_fields, TWINS.get(kind.name)
    _check(kind, policy, given, observations)
    settings: dict[str, Any] = {"policy": policy}
    extractor = given.get("features_extractor_class", EXTRACTORS.get(policy))
    layers = given.get("net_arch")
    if layers is None and twin:
        layers = twin.layers_after_cnn if extractor is NatureCNN else twin.layers
    if layers is not None:
        settings |= _layers(kind, layers)
    if "log_std_init" in given:
        settings["log_std_init"] = given["log_std_init"]
    if "ortho_init" in given:
        settings["initialization"] = "orthogonal" if given["ortho_init"] else "uniform"
    activation = given.get("activation_fn")
    if activation in _ACTIVATIONS:
        settings["activation"], activation = _ACTIVATIONS[activation], None
    if policy not in EXTRACTORS:
        if activation is not None:
            raise refusal(kind, "activation_fn", activation, f"{policy} takes Tanh or ReLU")
        return settings

    is_linear = policy == "LinearPolicy"
    extractor_options = dict(given.get("features_extractor_kwargs") or {})
    scaled = given.get("normalize_images", True)
    if not scaled and issubclass(extractor, NatureCNN | CombinedExtractor):
        extractor_options["normalized_image"] = True
    has_images = any(is_image_space(part.space) for part in observations.parts)
    flattens = extractor in (FlattenExtractor, CombinedExtractor)
    extracts = has_images or bool(extractor_options) or not flattens
    if not extracts and activation is None:
        # The plain networks are the ones that have compiled twins.
        return settings | {"policy": "linear" if is_linear else "mlp"}

    options = {
        "extractor": _named(extractor),
        "extractor_options": extractor_options,
        "activation": _named(activation),
        "normalize_images": scaled,
    }
    settings |= {"policy": "sb3", "policy_options": options}
    if is_linear:
        settings["net_arch"] = []
    if extracts:
        settings["normalize_observations"] = False
    if "critic" in fields and (extracts or fields["critic"].default == "mlp"):
        shared = given.get("share_features_extractor", bool(twin and twin.shares_extractor))
        settings |= {"critic": "sb3", "critic_options": options | {"shared": shared}}
    return settings


def optimizer_settings(
    algorithm: Kind, given: Mapping[str, Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """`keywords` holds `use_rms_prop` and `rms_prop_eps` for an algorithm that has them."""
    kind, options = given.get("optimizer_class"), given.get("optimizer_kwargs")
    if kind is None and keywords.get("use_rms_prop"):
        kind, options = torch.optim.RMSprop, {"eps": keywords["rms_prop_eps"], **(options or {})}
    is_actor_critic = "rollout_buffer_class" in sb3_defaults(algorithm)
    if kind is None and options is None and not is_actor_critic:
        return {}
    kind = kind or torch.optim.Adam
    if options is None and kind is torch.optim.Adam and is_actor_critic:
        options = {"eps": 1e-5}  # What SB3's actor-critic policies give Adam.
    options = dict(options or {})
    for name, stock in OPTIMIZERS.items():
        if kind is stock:
            defaults = {key: p.default for key, p in inspect.signature(kind).parameters.items()}
            changed = {key: v for key, v in options.items() if defaults.get(key, ...) != v}
            if set(changed) <= {"eps"} & set(defaults):
                return {"optimizer": name, "optimizer_options": changed}
    return {"optimizer": kind, "optimizer_options": options}


def _check(kind: Kind, policy: Any, given: Mapping[str, Any], observations: Observations) -> None:
    for name, value in given.items():
        if asks_nothing(kind, name, value):
            continue
        if name not in _KEYS:
            raise UsageError(f"policy_kwargs has no {name!r}. {suggest(str(name), _KEYS)}")
        if _KEYS[name] not in kind.settings_class.model_fields:
            raise refusal(kind, name, value, f"it has no {_KEYS[name]} to choose")
        if name in _EXTRACTOR_KEYS and policy not in EXTRACTORS:
            raise refusal(kind, name, value, f"that needs one of {', '.join(EXTRACTORS)}")
    layers = given.get("net_arch")
    if policy == "LinearPolicy" and (layers.get("pi") if isinstance(layers, dict) else layers):
        raise refusal(kind, "net_arch", layers, "a LinearPolicy has no hidden layers")
    if policy in ("MlpPolicy", "CnnPolicy") and isinstance(observations.space, spaces.Dict):
        raise UsageError(
            "You must use `MultiInputPolicy` when working with dict observation space, "
            f"not {policy}."
        )


def _layers(kind: Kind, layers: Any) -> dict[str, Any]:
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):
        warnings.warn("Write net_arch=dict(pi=..., vf=...), not a list of it.", stacklevel=2)
        layers = layers[0]
    has_critic = "critic_net_arch" in kind.settings_class.model_fields
    if not isinstance(layers, dict):
        return {"net_arch": layers} | ({"critic_net_arch": layers} if has_critic else {})
    known = ["pi", "vf", "qf"] if has_critic else ["pi"]
    if not set(layers) <= set(known) or {"vf", "qf"} <= set(layers):
        raise refusal(kind, "net_arch", layers, "its keys are pi and, with a critic, vf or qf")
    critic = {"critic_net_arch": layers.get("vf", layers.get("qf", []))} if has_critic else {}
    return {"net_arch": layers.get("pi", [])} | critic


def _named(kind: Any) -> Any:
    name = getattr(kind, "__name__", "")
    return name if kind is not None and STOCK_CLASSES.get(name) is kind else kind
