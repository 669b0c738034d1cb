"""The statistics of an SB3 `VecNormalize` around an agent's env, as JSON."""

import sys
from typing import Any

import numpy as np

from agentzoo.data.spaces import Array, Observations
from agentzoo.errors import UsageError

ATTACHMENT = "vec_normalize"
OPTIONS = (
    "norm_obs",
    "norm_reward",
    "clip_obs",
    "clip_reward",
    "gamma",
    "epsilon",
    "norm_obs_keys",
)


def wrapper_of(env: Any) -> Any:
    module = sys.modules.get("stable_baselines3.common.vec_env")
    return None if module is None else module.unwrap_vec_normalize(env)


def statistics(wrapper: Any) -> dict[str, Any]:
    """`observations` has an entry for each normalised key of a Dict; for a Box, one named ''."""
    running = getattr(wrapper, "obs_rms", {}) if wrapper.norm_obs else {}
    by_key = running if isinstance(running, dict) else {"": running}
    return {
        "options": {name: getattr(wrapper, name) for name in OPTIONS},
        "observations": {key: _moments(moments) for key, moments in by_key.items()},
        "returns": _moments(wrapper.ret_rms),
    }


def _moments(running: Any) -> dict[str, Any]:
    return {name: np.asarray(getattr(running, name)).tolist() for name in ("mean", "var", "count")}


def as_preset(stored: dict[str, Any], observations: Observations) -> Array | None:
    """What the wrapper did to observations, in the form of `Observations.preset`."""
    if not stored["observations"]:
        return None
    options, preset = stored["options"], np.tile([[0.0], [1.0], [np.inf]], observations.size)
    for part in observations.parts:
        if moments := stored["observations"].get(part.path[0] if part.path else ""):
            mean, variance = np.array(moments["mean"]), np.array(moments["var"])
            if mean.shape != part.shape:
                raise UsageError(
                    "A wrapper outside this agent's VecNormalize changed the observations' shape. "
                    "Pass an env with the same wrappers: load(path, env)."
                )
            preset[:2, part.columns] = mean.ravel(), (variance.ravel() + options["epsilon"]) ** -0.5
            preset[2, part.columns] = options["clip_obs"]
    return preset
