"""The half of an SB3 model that builds its agent, and keeps its envs and settings in step."""

import numbers
from collections import deque
from typing import Any, ClassVar

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from agentzoo.core.families.off_policy import OffPolicy
from agentzoo.core.validation import Layer, validate
from agentzoo.data.rollout import Rollout
from agentzoo.data.spaces import Spaces
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError
from agentzoo.run import vec_normalize
from agentzoo.run.agent import Agent
from agentzoo.run.making import check_actions, make
from agentzoo.sb3 import architecture, keywords, noise, rollouts, saving
from agentzoo.sb3.envs import Copies, EnvMismatchError, Tap, as_vec_env
from agentzoo.sb3.keywords import COMMON, OFF_POLICY, ON_POLICY, OPTIMIZER, Kind
from agentzoo.sb3.policy import ModelPolicy
from agentzoo.sb3.replay import Borrowed, ReplayView, replay_of

# Besides floats, the settings that are read afresh at each update. Envs are opened with gamma.
_LIVE = ("batch_size", "gradient_steps", "learning_starts", "max_grad_norm", "train_freq")
_FIXED = ("gamma", "log_std_init")


class ModelBase(BaseAlgorithm):
    kind: ClassVar[Kind]
    policy_aliases: ClassVar[dict[str, Any]] = dict.fromkeys(architecture.EXTRACTORS, ModelPolicy)

    agent: Agent
    """The same model, in the native API."""
    policy: ModelPolicy
    _env: VecEnv | None
    replay_buffer: Any
    replay_buffer_class: Any
    replay_buffer_kwargs: dict[str, Any] | None

    def __init__(self, policy: Any, env: Any, **given: Any) -> None:
        """Takes SB3's common keywords, and the algorithm's settings."""
        self._env_id: str | None = None
        """Set while the core runs an id its own way, and `env` holds mere copies."""
        self._tap: Tap | None = None
        self._borrowed: Borrowed | None = None
        self._is_learning = False
        self._rollout: Rollout | None = None
        super().__init__(ModelPolicy, None, 0.0, device="cpu")
        del self.learning_rate
        self._given_env, self._policy_name = env, architecture.policy_choice(self.kind, policy)
        own = {name: given.pop(name, default) for name, default in self._own_keywords().items()}
        self._given = given
        self._asked_device, set_up = own.pop("device"), own.pop("_init_setup_model")
        self._take(own)
        if set_up:
            self._setup_model()

    @classmethod
    def _own_keywords(cls) -> dict[str, Any]:
        """Those that are no settings of the agent, with their defaults."""
        twin = keywords.sb3_defaults(cls.kind)
        theirs = {name: twin[name] for name in (*OPTIMIZER, *ON_POLICY) if name in twin}
        return COMMON | theirs | (OFF_POLICY if issubclass(cls.kind, OffPolicy) else {})

    def _take(self, own: dict[str, Any]) -> None:
        window = own.pop("stats_window_size")
        if not isinstance(window, numbers.Integral) or window < 1:
            raise UsageError(f"stats_window_size must be a count, but it is {window!r}.")
        vars(self).update(own, _stats_window_size=int(window))
        self.policy_kwargs = dict(self.policy_kwargs or {})

    def _setup_model(self) -> None:
        kind, env = self.kind, self._given_env or self.env
        if env is None:
            raise UsageError("A new model needs an env. To open a saved one, use load(path).")
        settings = keywords.as_settings(kind, self._given)
        defaults = keywords.default_settings(kind)
        if isinstance(env, str):
            spaces = _spaces_of(env)
            if self._needs_vec_env(spaces):
                env = Copies(env, settings.get("n_envs", 1), lambda: None)
        if not isinstance(env, str):
            env = Tap(as_vec_env(env, self.verbose))
            spaces = Spaces(env.observation_space, env.action_space)
            defaults.pop("n_envs", None)
        try:
            if not settings.get("action_bins"):
                check_actions(kind, spaces)
        except UsageError as error:
            raise EnvMismatchError(str(error)) from None
        networks = architecture.network_settings(
            kind, self._policy_name, self.policy_kwargs, spaces.observations
        )
        networks |= architecture.optimizer_settings(kind, self.policy_kwargs, vars(self))
        if self.action_noise is not None and "noise_std" in kind.settings_class.model_fields:
            defaults["noise_std"] = noise.spread(self.action_noise)
        device = saving.usable(self._asked_device)
        agent = make(kind, env, seed=self.seed, device=device, **defaults | networks | settings)
        self._adopt(agent, self._given)
        self._note_env(env)

    def _adopt(self, agent: Agent, given: dict[str, Any]) -> None:
        """Show the agent's settings as attributes, which is where SB3's tools look for them."""
        shown, settings = vars(self), agent.settings.as_given()
        self._spans_each_learn = "total_steps" not in given
        for name in keywords.setting_names(self.kind):
            # A schedule stays the user's function, and a rate of 0 stays 0.
            is_kept = name in given and (callable(given[name]) or given[name] == 0)
            shown[name] = given[name] if is_kept else settings[name]
        self.observation_space = agent.spaces.observations.space
        self.action_space = agent.spaces.actions.space
        self.device, self.policy = agent.device, ModelPolicy(agent)
        replay = replay_of(agent)
        self.replay_buffer = None if replay is None else ReplayView(agent, replay)
        self.ep_info_buffer = deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = deque(maxlen=self._stats_window_size)
        self._given_env, self._given, self.agent = None, {}, agent
        shown["action_noise"] = self._checked(self.action_noise)
        self._setup_lr_schedule()
        if self.seed is not None:
            self.action_space.seed(self.seed)
        buffer_class, options = (shown.get(name) for name in ON_POLICY)
        if buffer_class not in (None, RolloutBuffer, DictRolloutBuffer):
            reason = "the update reads agentzoo's own rollout"
            raise keywords.refusal(self.kind, "rollout_buffer_class", buffer_class, reason)
        if buffer_class or options:
            rollouts.empty_buffer(agent, buffer_class, options)  # It checks its own arguments.

    @property
    def rollout_buffer(self) -> Any:
        """A copy of the latest rollout to read. Its values are those of the present weights."""
        if not (self.policy.has_values and {"n_steps", "gae_lambda"} <= vars(self).keys()):
            raise AttributeError(f"{self.kind.name} has no rollout_buffer. Read locals['rollout'].")
        buffer = rollouts.empty_buffer(self.agent, None, None)
        if self._rollout is not None and self._rollout.regular:
            rollouts.fill(buffer, self.agent, self._rollout)
        return buffer

    def _checked(self, action_noise: Any) -> Any:
        if action_noise is None:
            return None
        if self.agent.spaces.actions.kind == "discrete" or self.replay_buffer is None:
            reason = "that is for off-policy algorithms with continuous actions"
            raise keywords.refusal(self.kind, "action_noise", action_noise, reason)
        return noise.for_envs(action_noise, self.n_envs)

    def _setup_lr_schedule(self) -> None:
        if "learning_rate" in vars(self):
            settings: Any = self.agent.settings
            vars(self)["lr_schedule"] = FloatSchedule(
                lambda left: settings.at((1 - left) * settings.total_steps).learning_rate
            )

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigning to a setting changes the agent's, or is refused."""
        if "agent" in vars(self):
            if name == "lr_schedule":
                name = "learning_rate"
            if name == "action_noise":
                value = self._checked(value)
                if "noise_std" in vars(self):
                    self.noise_std = noise.spread(value)
            elif name != "policy" and name in self.kind.settings_class.model_fields:
                self._change(name, value)
        super().__setattr__(name, value)

    def _change(self, name: str, value: Any) -> None:
        kind, agent = self.kind, self.agent
        is_float = kind.settings_class.model_fields[name].annotation is float
        if not (is_float or name in _LIVE) or name in _FIXED:
            if value == vars(self)[name]:
                return
            reason = f"it is fixed once the model is made; pass it to load(path, {name}=...)"
            raise keywords.refusal(kind, name, value, reason)
        layers = [
            Layer(agent.settings.as_given()),
            Layer(keywords.as_settings(kind, {name: value})),
        ]
        agent.settings = validate(kind.settings_class, kind.name, layers)
        agent.algorithm.settings = agent.settings.at(agent.num_timesteps)
        self._setup_lr_schedule()

    @property
    def env(self) -> VecEnv | None:
        """For an id it is made at the first use, since the core does not need it."""
        if self._env is None and self._env_id is not None:
            self._env = Copies(self._env_id, self.n_envs, self._train_on_copies)
            self._env.seed(self.agent.seed % 2**31)
        return self._env

    @env.setter
    def env(self, env: VecEnv | None) -> None:
        if env is not None and "agent" in vars(self):
            self.set_env(env)
        else:
            self._env, self._env_id = env, None

    @env.deleter
    def env(self) -> None:
        self.env = None

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        if "agent" not in vars(self):
            self._given_env = env
            return
        if self._is_learning:
            raise UsageError("set_env cannot be called during learn.")
        agent = self.agent
        # A model that was loaded gets its VecNormalize back. A live one takes the env as it is.
        is_fresh = self._tap is None and self._env_id is None
        statistics = agent.attachments.get(vec_normalize.ATTACHMENT) if is_fresh else None
        if isinstance(env, str) and (statistics or self._needs_vec_env(_spaces_of(env))):
            env = Copies(env, self.n_envs, lambda: None)
        if not isinstance(env, str):
            env = Tap(as_vec_env(env, self.verbose, statistics, self.observation_space))
            if env.num_envs != self.n_envs:
                raise EnvMismatchError(
                    f"This model has {self.n_envs} envs, but the new env holds {env.num_envs}. "
                    f"To change their number, use {type(self).__name__}.load(path, env)."
                )
        agent.set_env(env)
        agent.attachments.pop(vec_normalize.ATTACHMENT, None)
        self._note_env(env)
        if force_reset:
            self._last_obs = None
        elif isinstance(env, Tap):
            env.resumed = self._last_obs

    def _note_env(self, env: Tap | str) -> None:
        if isinstance(env, str):
            self._env, self._tap, self._env_id = None, None, self.agent.env_id
            self._vec_normalize_env = None
            return
        self._env, self._tap, self._env_id = env.venv, env, None
        self._vec_normalize_env = unwrap_vec_normalize(env.venv)
        if self.seed is not None:
            env.seed(self.seed)
        if self._borrowed is not None:
            self._borrowed.follow(env)
        elif self._borrows_buffer:
            options = self.replay_buffer_kwargs or {}
            self._borrowed = Borrowed(self.agent, env, self.replay_buffer_class, options)
            self.replay_buffer = self._borrowed.buffer

    @property
    def _borrows_buffer(self) -> bool:
        return bool(vars(self).get("replay_buffer_class") or vars(self).get("replay_buffer_kwargs"))

    def _needs_vec_env(self, spaces: Spaces) -> bool:
        """SB3 transposes images with a wrapper, and its buffers take their steps from one."""
        images = any(is_image_space(part.space) for part in spaces.observations.parts)
        return images or self._borrows_buffer

    def _train_on_copies(self) -> None:
        if self._env_id is None:
            return
        if self._is_learning:
            raise UsageError(
                f"The model runs {self._env_id} its own way, so changing get_env() during learn "
                "would have no effect. Pass the model an env, such as make_vec_env's, not the id."
            )
        self.set_env(self.env)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Reseeds the model and its envs. Unlike SB3's, it leaves the global generators alone."""
        if seed is not None:
            if not isinstance(seed, numbers.Integral) or seed < 0:
                raise UsageError(f"seed must be a whole number from 0 up, but it is {seed!r}.")
            self.seed = seed
            self.agent.reseed(int(seed))
            self.action_space.seed(int(seed))
            if env := self._tap or self._env_id:
                self.agent.set_env(env)
            if self._env is not None:
                self._env.seed(int(seed))


def _spaces_of(env_id: str) -> Spaces:
    source = EnvSource(env_id)
    source.close()
    return source.spaces
