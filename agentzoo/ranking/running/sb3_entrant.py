"""Stable-Baselines3's own algorithms, as entrants to compare with."""

import copy
import inspect
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3 as sb3
import torch
import torch._dynamo  # Or the first optimiser imports it, in a timed run.
from gymnasium import spaces as gym_spaces
from stable_baselines3.common import noise
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from agentzoo.core.validation import Layer
from agentzoo.data.random import derive_seed
from agentzoo.data.spaces import Array, Spaces
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError, suggest
from agentzoo.native.keys import env_seed
from agentzoo.ranking.running.entrants import Entrant, Referee
from agentzoo.ranking.running.jobs import Job
from agentzoo.run.yaml_files import read_yaml

_TUNED = read_yaml(Path(__file__).with_name("sb3_settings.yaml"))
_OWN = {"n_envs": 1, "normalize": False, "noise_type": None, "noise_std": 0.1}
_NOT_SETTINGS = {"policy", "env", "seed", "device", "verbose", "tensorboard_log", "action_noise"}
_SCHEDULED = ("learning_rate", "clip_range")
_NOISES = {"normal": noise.NormalActionNoise, "ou": noise.OrnsteinUhlenbeckActionNoise}
_ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


class SB3Entrant(Entrant):
    def __init__(self, algorithm: str) -> None:
        super().__init__(algorithm)
        self.kind = getattr(sb3, algorithm.removeprefix("sb3-").upper())

    def supports(self, spaces: Spaces, settings: dict[str, Any]) -> bool:
        actions = spaces.actions.space
        if isinstance(spaces.observations.space, gym_spaces.Tuple):
            return False
        if self.kind is sb3.DQN:
            return isinstance(actions, gym_spaces.Discrete)
        return self.kind in (sb3.A2C, sb3.PPO) or isinstance(actions, gym_spaces.Box)

    def resolve(self, source: EnvSource, given: list[Layer], budget: int) -> dict[str, Any]:
        known = {*inspect.signature(self.kind).parameters, *_OWN} - _NOT_SETTINGS
        settings: dict[str, Any] = _OWN | _TUNED[self.algorithm].get(source.id, {})
        for layer in given:
            for name in layer.values:
                if name not in known:
                    hint = suggest(str(name), known)
                    raise UsageError(f"{self.algorithm} has no setting {name!r}. {hint}")
            settings |= layer.values
        return settings

    def train(self, job: Job, source: EnvSource, referee: Referee) -> None:
        assert source.factory is not None
        options = copy.deepcopy(job.settings)
        own = {name: options.pop(name) for name in _OWN}
        env: VecEnv = DummyVecEnv([source.factory] * own["n_envs"])
        if own["normalize"]:
            env = VecNormalize(env, gamma=options.get("gamma", 0.99))
        if own["noise_type"]:
            zeros = np.zeros(source.spaces.actions.size)
            options["action_noise"] = _NOISES[own["noise_type"]](zeros, zeros + own["noise_std"])
        for name in _SCHEDULED:
            if isinstance(options.get(name), list):
                start, end = options[name]
                options[name] = LinearSchedule(start, end, end_fraction=1.0)
        if activation := options.get("policy_kwargs", {}).get("activation_fn"):
            options["policy_kwargs"]["activation_fn"] = _ACTIVATIONS.get(activation, activation)
        is_dict = isinstance(env.observation_space, gym_spaces.Dict)
        # SB3 resets env i with seed + i, which for a small seed would be an evaluation episode.
        seed = env_seed(derive_seed(job.seed, "sb3") | 1 << 62)
        try:
            policy = "MultiInputPolicy" if is_dict else "MlpPolicy"
            model = self.kind(policy, env, seed=seed, device="cpu", **options)
            model.set_logger(Logger(None, []))
            relay = _Relay(referee)
            self.predict = relay.predict
            model.learn(job.task.budget, relay, log_interval=None)
        finally:
            env.close()


class _Relay(BaseCallback):
    def __init__(self, referee: Referee) -> None:
        super().__init__()
        self.referee = referee
        self.normalizer: VecNormalize | None = None

    def predict(self, observations: Any, state: Any, starts: Array) -> tuple[Any, Any]:
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        return self.model.predict(observations, state, starts, deterministic=True)

    def _on_rollout_start(self) -> None:
        # A copy, because the steps of this rollout may lie past the budget.
        self.normalizer = copy.deepcopy(self.model.get_vec_normalize_env())
        self.referee.after_update(self.model.num_timesteps)

    def _on_step(self) -> bool:
        self.referee.before_update(self.num_timesteps)
        return True

    _on_training_end = _on_rollout_start
