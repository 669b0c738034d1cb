"""`python -m agentzoo.sb3.rl_zoo train|enjoy ...`: RL Zoo's scripts, on agentzoo's algorithms."""

import argparse
import functools
import importlib
import json
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from gymnasium.spaces import Dict

from agentzoo.core.registry import algorithms
from agentzoo.errors import UsageError
from agentzoo.run.making import make
from agentzoo.sb3 import algorithm
from agentzoo.sb3.keywords import TWINS, Kind

# Each env is a Python object here, so the hundreds that suit a compiled task would not pay.
_MOST_ENVS = 8


def register() -> None:
    """Put every algorithm into RL Zoo's tables, in place of any SB3 class of the same name."""
    try:
        from rl_zoo3 import ALGOS, hyperparams_opt
    except ModuleNotFoundError as error:
        raise UsageError(
            f"RL Zoo needs the 'rl-zoo' extra ({error}). "
            'In a clone of agentzoo, run: pip install ".[rl-zoo]"'
        ) from error
    for name, kind in algorithms().items():
        ALGOS[name] = algorithm(name)
        if name not in TWINS:
            hyperparams_opt.HYPERPARAMS_SAMPLER[name] = functools.partial(_sample, kind)
            hyperparams_opt.HYPERPARAMS_CONVERTER[name] = functools.partial(_convert, kind)
    for name in ("ddpg", "td3"):
        hyperparams_opt.HYPERPARAMS_CONVERTER[name] = _convert_noise


def _convert_noise(sampled: dict[str, Any]) -> dict[str, Any]:
    """For a trial without noise, RL Zoo would pass `noise_type=None` on to the model."""
    from rl_zoo3.hyperparams_opt import convert_offpolicy_params

    silence = {} if sampled.get("noise_type") else {"noise_type": "normal", "noise_std": 0.0}
    return dict(convert_offpolicy_params(sampled)) | silence


def _searches(kind: Kind) -> dict[str, Any]:
    fields = kind.settings_class.model_fields
    # RL Zoo makes the envs before it samples.
    return {
        n: f.json_schema_extra for n, f in fields.items() if f.json_schema_extra and n != "n_envs"
    }


def _sample(kind: Kind, trial: Any, *_: Any) -> dict[str, Any]:
    for name, search in _searches(kind).items():
        if "choices" in search:
            # As text, because Optuna cannot store a choice that is a list.
            trial.suggest_categorical(name, [json.dumps(choice) for choice in search["choices"]])
            continue
        low, high = search["range"]
        is_whole = kind.settings_class.model_fields[name].annotation is int
        suggest = trial.suggest_int if is_whole else trial.suggest_float
        suggest(name, low, high, log=0 < 10 * low <= high)
    return _convert(kind, trial.params)


def _convert(kind: Kind, sampled: dict[str, Any]) -> dict[str, Any]:
    searches = _searches(kind)
    return {n: json.loads(v) if "choices" in searches[n] else v for n, v in sampled.items()}


def _hyperparameters(name: str, env_id: str) -> dict[str, Any]:
    """What RL Zoo itself must know. The model finds the rest of the zoo's settings."""
    agent = make(name, env_id, device="cpu")
    agent.close()
    settings = agent.settings
    plain = "MultiInputPolicy" if isinstance(agent.spaces.observations.space, Dict) else "MlpPolicy"
    return {
        "policy": plain if settings.policy == "mlp" else settings.policy,
        "n_timesteps": settings.total_steps,
        # Given more, RL Zoo sends anything named ars to SB3 Contrib's worker processes.
        "n_envs": 1 if name == "ars" else min(settings.n_envs, _MOST_ENVS),
    }


def _run(script: str, arguments: list[str], folder: Path) -> None:
    register()
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--env", default="CartPole-v1")
    parser.add_argument("--gym-packages", nargs="+", default=[])
    parser.add_argument("-conf", "--conf-file")
    known = parser.parse_known_args(arguments)[0]
    if script == "train" and not known.conf_file and known.algo in algorithms().keys() - TWINS:
        for package in known.gym_packages:
            importlib.import_module(package)
        defaults = folder / f"{known.algo}.yml"
        defaults.write_text(json.dumps({"default": _hyperparameters(known.algo, known.env)}))
        arguments = [*arguments, "--conf-file", str(defaults)]
    sys.argv[1:] = arguments
    getattr(importlib.import_module(f"rl_zoo3.{script}"), script)()


def main() -> None:
    parser = argparse.ArgumentParser("python -m agentzoo.sb3.rl_zoo", description=__doc__)
    parser.add_argument("script", choices=["train", "enjoy"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="RL Zoo's own")
    chosen = parser.parse_args()
    # RL Zoo saves the model at Ctrl-C. A job scheduler's SIGTERM should do the same.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as folder:
            _run(chosen.script, chosen.arguments, Path(folder))
    except UsageError as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
