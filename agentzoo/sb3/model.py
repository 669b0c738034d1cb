"""The one adapter: any algorithm's agent as a Stable-Baselines3 `BaseAlgorithm`."""

import contextlib
import inspect
import time
from collections import deque
from collections.abc import Iterable
from typing import Any, Self

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import configure_logger, get_system_info

from agentzoo.envs.source import registered_id
from agentzoo.errors import UsageError
from agentzoo.models.replay import Replay
from agentzoo.run.checkpoint import Checkpoint
from agentzoo.sb3 import keywords, noise, replay, reporting, saving
from agentzoo.sb3.base import ModelBase
from agentzoo.sb3.envs import is_stock
from agentzoo.sb3.policy import ActorView, CriticView

_DEFAULT: Any = object()
_NOT_STORED = ("device", "_init_setup_model", "action_noise")


class Model(ModelBase):
    """`algorithm(name)` makes a subclass of this for each algorithm."""

    def learn(
        self,
        total_timesteps: float,
        callback: MaybeCallback = None,
        log_interval: int | None = _DEFAULT,
        tb_log_name: str = _DEFAULT,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """`log_interval` counts updates, or episodes for an algorithm with a replay buffer."""
        if isinstance(total_timesteps, str) or not 0 <= total_timesteps < 1e15:
            raise UsageError(f"total_timesteps must be a number, but it is {total_timesteps!r}.")
        if log_interval is _DEFAULT:
            twin = keywords.TWINS.get(self.kind.name)
            log_interval = 1 if self.replay_buffer is None else 4
            if twin:
                log_interval = (
                    inspect.signature(twin.original.learn).parameters["log_interval"].default
                )
        if tb_log_name is _DEFAULT:
            tb_log_name = type(self).__name__
        is_watched = bool(callback) or progress_bar
        self._choose_env(is_watched)
        total, started = self._setup_learn(
            int(total_timesteps), callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        # What SB3's own `learn` has as local variables. Its callbacks read them by name.
        names = {"self": self, "total_timesteps": total, "callback": started}
        names |= {"log_interval": log_interval, "tb_log_name": tb_log_name}
        names |= {"reset_num_timesteps": reset_num_timesteps, "progress_bar": progress_bar}
        started.on_training_start(names | {"env": self.env if is_watched else self._env}, globals())
        self._prepare_agent(total)
        reporter = (
            reporting.Calling(self, log_interval, started, self._tap)
            if is_watched or self._tap
            else reporting.Logging(self, log_interval)
        )
        self._is_learning = True
        try:
            self.agent.learn(int(total_timesteps), reporters=[reporter])
        finally:
            self._is_learning = False
        started.on_training_end()
        return self

    def _choose_env(self, is_watched: bool) -> None:
        if self._env is None and self._env_id is None:
            if self.agent.env_id is None:
                raise UsageError("This model has no env. Use load(path, env) or set_env(env).")
            self.set_env(registered_id(self.agent.env_id))
        if self._env_id is not None:
            # Someone's own env may have methods and attributes that their callback counts on.
            is_reached = is_watched or self._env is not None
            can_rebuild = not (is_watched and self.agent.spaces.observations.parts[0].path)
            if not can_rebuild or (is_reached and not is_stock(self._env_id)):
                self._train_on_copies()

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        """SB3's own resets the envs, and the action noise of a run that goes on."""
        if self._tap and (reset_num_timesteps or self._last_obs is None):
            self._tap.resumed = None
            self.agent.collector.interrupt()
        if reset_num_timesteps:
            self.num_timesteps = self._episode_num = 0
            self._current_progress_remaining = 1.0
            self.ep_info_buffer = deque(maxlen=self._stats_window_size)
            self.ep_success_buffer = deque(maxlen=self._stats_window_size)
            if self.action_noise is not None:
                self.action_noise.reset()
        self.start_time = time.time_ns()
        self._num_timesteps_at_start = self.num_timesteps
        self._total_timesteps = total_timesteps + self.num_timesteps
        if not self._custom_logger:
            self._logger = configure_logger(
                self.verbose, self.tensorboard_log, tb_log_name, reset_num_timesteps
            )
        return self._total_timesteps, self._init_callback(callback, progress_bar)

    def _prepare_agent(self, total: int) -> None:
        """As in SB3, the warm-up and the schedules follow `num_timesteps` and this call's end."""
        agent, changes = self.agent, dict[str, Any]()
        agent.algorithm.num_timesteps = agent.tally.logged_steps = self.num_timesteps
        if self._spans_each_learn:
            changes["total_steps"] = vars(self)["total_steps"] = max(total, 1)
        if any(weight._backward_hooks for weight in self.policy.parameters()):
            # W&B watches gradients through hooks, which compiled updates would not call.
            changes["compile"] = False
            agent.algorithm.updates.clear()
        agent.settings = agent.settings.model_copy(update=changes)
        agent.algorithm.settings = agent.settings.at(self.num_timesteps)
        if self.policy.training:
            self.policy.eval()

    def dump_logs(self, iteration: int = 0) -> None:
        reporting.record_training(self)
        reporting.record_progress(self, iteration)
        self.logger.dump(step=self.num_timesteps)

    @property
    def _n_updates(self) -> int:
        algorithm = self.agent.algorithm
        return int(vars(algorithm).get("gradient_steps_taken", algorithm.num_updates))

    @_n_updates.setter
    def _n_updates(self, count: int) -> None:
        """SB3's constructor sets it. The agent does the counting."""

    @property
    def actor(self) -> ActorView:
        return self.policy.actor

    @property
    def critic(self) -> CriticView:
        return self.policy.critic

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        networks, optimizer_of = self.policy.networks, self.policy.core_optimizer
        actor = optimizer_of(networks["policy"])
        critic = optimizer_of(networks["critic"]) if "critic" in networks else None
        names = ["policy"]
        if critic is None or critic is actor:
            names += ["policy.optimizer"] if actor else []
        else:
            names += ["actor.optimizer", "critic.optimizer"] if actor else ["critic.optimizer"]
        return names, []

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: torch.device | str = "auto"
    ) -> None:
        if not isinstance(load_path_or_dict, dict):
            # This model's own classes serve for the file's.
            same: dict[str, Any] = (
                {"policy_kwargs": self.policy_kwargs} if self.policy_kwargs else {}
            )
            if not isinstance(self._policy_name, str | None):
                same["policy"] = self._policy_name
            same |= dict.fromkeys(keywords.OFF_POLICY) if self.replay_buffer is not None else {}
            other = self.load(load_path_or_dict, device=self.device, custom_objects=same)
            load_path_or_dict = other.get_parameters()
        super().set_parameters(load_path_or_dict, exact_match, device)

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write the checkpoint that `agentzoo.load` opens too, atomically."""
        left_out = set(exclude or ()) - set(include or ())
        shown: dict[str, Any] = vars(self) | {"stats_window_size": self._stats_window_size}
        own = {name: shown[name] for name in self._own_keywords() if name not in _NOT_STORED}
        own["policy"] = self._policy_name
        extras = {name: shown[name] for name in self._users_attributes()}
        for name in include or ():
            if name in ("env", "_logger") or not saving.is_plain(extras.get(name)):
                raise UsageError(f"A checkpoint holds no objects, so it cannot include {name}.")
        if fixed := left_out & {"policy", *keywords.setting_names(self.kind)}:
            raise UsageError(f"A checkpoint cannot exclude {', '.join(sorted(fixed))}.")
        keeps_noise = self.action_noise is not None and "action_noise" not in left_out
        self.agent.attachments[saving.ATTACHMENT] = saving.Stored(
            keywords={name: saving.to_json(v) for name, v in own.items() if name not in left_out},
            attributes={
                name: saving.to_json(value)
                for name, value in extras.items()
                if name not in left_out and saving.is_plain(value)
            },
            action_noise=noise.to_json(shown["action_noise"]) if keeps_noise else None,
            progress=saving.Progress(
                agent_steps=self.agent.num_timesteps,
                num_timesteps=self.num_timesteps,
                episodes=self._episode_num,
                ep_info_buffer=saving.to_json([_plain(e) for e in self.ep_info_buffer or ()]),
                last_obs=None if "_last_obs" in left_out else saving.to_json(self._last_obs),
            ),
        ).model_dump()
        lighter = "replay_buffer" in left_out
        with replay.emptied(self.agent) if lighter else contextlib.nullcontext():
            self.agent.save(saving.to_write(path, ".zip"))

    def _users_attributes(self) -> list[str]:
        blank = Model.__new__(type(self))
        ModelBase.__init__(blank, "MlpPolicy", None, _init_setup_model=False)
        ours = {*vars(blank), *keywords.setting_names(self.kind), *Model.__dict__}
        ours |= {"agent", "policy", "replay_buffer", "lr_schedule"}
        ours |= {"observation_space", "action_space"}
        return [name for name in vars(self) if name not in ours and not name.startswith("_")]

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: torch.device | str = "auto",
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **given: Any,
    ) -> Self:
        """Open any agentzoo checkpoint of this algorithm. Keywords change its settings."""
        checkpoint = Checkpoint(saving.to_read(path, ".zip"))
        document, stored = checkpoint.document, saving.stored_in(checkpoint)
        if print_system_info:
            get_system_info()
            print("The model was saved with:", document.versions)
        if document.algorithm.casefold() != cls.kind.name.casefold():
            raise UsageError(
                f"{checkpoint.location} holds {document.algorithm}, not {cls.kind.name}. "
                f"Open it with algorithm({document.algorithm!r}).load."
            )
        _check_same_policy(given.get("policy_kwargs"), stored)
        defaults = cls._own_keywords()
        # As in SB3, a custom object stands in only for something that the model has.
        known = {"policy", *defaults, *keywords.setting_names(cls.kind)} - {"device"}
        given = {k: v for k, v in (custom_objects or {}).items() if k in known} | given
        own = {}
        for name in defaults.keys() - {"policy_kwargs", *keywords.OPTIMIZER, *_NOT_STORED}:
            kept = stored.keywords.get(name, defaults[name])
            own[name] = given.pop(name) if name in given else saving.from_json(kept, name)
        action_noise = given.pop("action_noise", _DEFAULT)
        n_envs = None if env is None or isinstance(env, str) else getattr(env, "num_envs", 1)
        agent, networks = saving.reopen(checkpoint, n_envs, device, given)

        model = cls(policy="MlpPolicy", env=None, device=device, _init_setup_model=False)
        model._policy_name = networks.pop("policy")
        model._take(own | networks)
        if action_noise is _DEFAULT and stored.action_noise:
            model.action_noise = noise.from_json(stored.action_noise, agent.settings.n_envs)
        model._adopt(agent, given)
        if action_noise is not _DEFAULT:
            model.action_noise = action_noise
        model._restore(stored)
        if model.seed not in (None, agent.seed):
            model.set_random_seed(model.seed)
        if env is not None:
            model.set_env(env, force_reset or n_envs != document.settings["n_envs"])
        return model

    def _restore(self, stored: saving.Stored) -> None:
        progress, self.num_timesteps = stored.progress, self.agent.num_timesteps
        if progress is not None and progress.agent_steps == self.num_timesteps:
            self.num_timesteps, self._episode_num = progress.num_timesteps, progress.episodes
            self._last_obs = saving.from_json(progress.last_obs, "_last_obs")
            episodes = saving.from_json(progress.ep_info_buffer, "ep_info_buffer")
            self.ep_info_buffer = deque(episodes, self._stats_window_size)
        reserved = set(vars(self)) - set(self._users_attributes())
        for name, value in stored.attributes.items():
            if not (name in reserved or name.startswith("_") or hasattr(type(self), name)):
                vars(self)[name] = saving.from_json(value, name)

    def save_replay_buffer(self, path: Any) -> None:
        """The file holds plain tensors and no pickle, whatever its suffix."""
        replay.save(self._replay_store(), saving.to_write(path, ".pkl"))

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """The envs start anew, so an unfinished episode always ends where the file does."""
        replay.load(self._replay_store(), saving.to_read(path, ".pkl"))
        if self._borrowed is not None:
            self._last_obs = None

    def _replay_store(self) -> Replay | replay.Borrowed:
        store = self._borrowed if self._borrows_buffer else replay.replay_of(self.agent)
        if store is None:
            cause = "needs an env for its" if self._borrows_buffer else "has no"
            raise UsageError(f"This {self.kind.name} model {cause} replay buffer.")
        return store


def _plain(episode: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in episode.items() if saving.is_plain(value)}


def _check_same_policy(given: dict[str, Any] | None, stored: saving.Stored) -> None:
    kept = stored.keywords.get("policy_kwargs", {})
    for name, value in saving.to_json(given or {}).items():
        if value != kept.get(name) and "$own" not in repr(kept.get(name)):
            raise UsageError(
                f"The specified policy kwargs do not equal the stored policy kwargs: {name} is "
                f"{kept.get(name, 'not set')} in the checkpoint."
            )
