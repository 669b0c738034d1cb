"""The policy and critic `sb3`: a Stable-Baselines3 features extractor, then dense layers."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from gymnasium.spaces import Dict
from torch import Tensor, nn

from agentzoo import Blueprint, Spaces, UsageError, hookimpl

# A checkpoint may name these, and torch's activations. Any other class is passed in by the user.
_EXTRACTORS = ("FlattenExtractor", "NatureCNN", "CombinedExtractor")


class Extracting(nn.Module):
    """Gives the flat observation its shape back for the extractor. An action bypasses it."""

    def __init__(
        self, spaces: Spaces, extractor: nn.Module, layers: nn.Module, scaled: bool, frozen: bool
    ) -> None:
        from stable_baselines3.common.preprocessing import is_image_space

        super().__init__()
        self.extractor, self.layers, self.frozen = extractor, layers, frozen
        self.observations = spaces.observations
        self.is_image = [scaled and is_image_space(p.space) for p in self.observations.parts]

    def forward(self, inputs: Tensor) -> Tensor:
        observations, parts = self.observations, {}
        for part, is_image in zip(observations.parts, self.is_image, strict=True):
            values = inputs[:, part.columns]
            values = values if part.one_hot else values.reshape(-1, *part.shape)
            parts[part.path[0] if part.path else ""] = values / 255 if is_image else values
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.frozen):
            features = self.extractor(parts if isinstance(observations.space, Dict) else parts[""])
        outputs: Tensor = self.layers(torch.cat([features, inputs[:, observations.size :]], 1))
        return outputs


def extracting(
    blueprint: Blueprint,
    extractor: Any = None,
    extractor_options: dict[str, Any] | None = None,
    activation: Any = None,
    normalize_images: bool = True,
    shared: bool = False,
) -> nn.Module:
    """`extractor` and `activation` are classes, or the names of SB3's and torch's own.

    With `shared`, a critic uses the policy's extractor. As in SB3, V trains it and Q does not.
    """
    from stable_baselines3.common import torch_layers
    from stable_baselines3.common.policies import BasePolicy

    spaces, policy = blueprint.spaces, blueprint.policy
    if any(part.path for part in spaces.observations.parts) and not isinstance(
        spaces.observations.space, Dict
    ):
        raise UsageError("SB3's features extractors take no Tuple of observations. Use a Dict.")

    def initialize(module: nn.Module, gain: float) -> None:
        if blueprint.initialization == "orthogonal":
            module.apply(functools.partial(BasePolicy.init_weights, gain=gain))

    if shared and policy is not None:
        features: Any = policy.network.extractor
    else:
        is_dict = isinstance(spaces.observations.space, Dict)
        extractor = extractor or ("CombinedExtractor" if is_dict else "FlattenExtractor")
        kind = _resolve(extractor, torch_layers, _EXTRACTORS)
        features = kind(spaces.observations.space, **extractor_options or {})
        initialize(features, math.sqrt(2))
    activation = activation or {"tanh": "Tanh", "relu": "ReLU"}[blueprint.activation]
    action_size = blueprint.inputs - spaces.observations.size
    layers = torch_layers.create_mlp(
        features.features_dim + action_size,
        blueprint.outputs,
        list(blueprint.net_arch),
        _resolve(activation, nn, nn.modules.activation.__all__),
    )
    for layer in layers[:-1]:
        initialize(layer, math.sqrt(2))
    initialize(layers[-1], 0.01 if policy is None else 1.0)
    frozen = shared and action_size > 0
    return Extracting(spaces, features, nn.Sequential(*layers), normalize_images, frozen)


def _resolve(choice: Any, module: Any, names: Any) -> Any:
    if isinstance(choice, str) and choice not in names:
        raise UsageError(f"{choice!r} is none of {', '.join(names)}. Pass the class itself.")
    return getattr(module, choice) if isinstance(choice, str) else choice


@hookimpl
def agentzoo_policies() -> dict[str, Callable[..., nn.Module]]:
    return {"sb3": extracting}


@hookimpl
def agentzoo_critics() -> dict[str, Callable[..., nn.Module]]:
    return {"sb3": extracting}
