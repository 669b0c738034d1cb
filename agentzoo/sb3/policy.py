"""`model.policy`: an SB3 `BasePolicy` over an agent's own networks."""

import io
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common import distributions
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import maybe_transpose
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import Tensor, nn
from torch.nn import functional

from agentzoo.data.spaces import Array
from agentzoo.errors import UsageError
from agentzoo.models.critics import Critic
from agentzoo.models.heads import Gaussian, Softmax
from agentzoo.models.normalizer import Normalizer
from agentzoo.models.optimizer import Optimizer
from agentzoo.models.replay import Replay
from agentzoo.run.agent import Agent
from agentzoo.run.checkpoint import Checkpoint
from agentzoo.run.making import revive
from agentzoo.sb3 import saving
from agentzoo.sb3.optimizers import TorchView
from agentzoo.sb3.replay import emptied


class ModelPolicy(BasePolicy):
    """It holds no weights of its own, so changing it changes the agent."""

    def __init__(self, agent: Agent) -> None:
        actions, head = agent.spaces.actions, agent.policy.head
        squashes = bool(head.squashed.all())
        super().__init__(agent.spaces.observations.space, actions.space, squash_output=squashes)
        self.agent = agent
        self.networks = nn.ModuleDict(
            {
                name: module
                for name, module in agent.algorithm.named_children()
                if not isinstance(module, Optimizer | Replay) and list(module.parameters())
            }
        )
        vars(self)["features_extractor"] = self._extractor_of(agent.policy)
        self._views: dict[Optimizer, TorchView] = {}
        nn.Module.register_state_dict_post_hook(self, _leave_out_unused)
        nn.Module.register_load_state_dict_pre_hook(self, _put_back_unused)
        self.eval()
        self.has_values = self._has_v()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
    ) -> tuple[Array, Any]:
        space = self.observation_space
        if self.training:
            self.eval()
        is_tuple = isinstance(observation, tuple) and not isinstance(space, spaces.Tuple)
        if is_tuple and len(observation) == 2 and isinstance(observation[1], dict):
            raise UsageError(
                "predict was given a tuple. You are probably mixing Gym API with SB3 VecEnv API: "
                "Gymnasium's reset returns (observation, info)."
            )
        if isinstance(space, spaces.Dict) and isinstance(observation, dict):
            observation = {k: _fit(v, space.spaces.get(k)) for k, v in observation.items()}
        else:
            observation = _fit(observation, space)
        action, state = self.agent.predict(observation, state, episode_start, deterministic)
        return np.asarray(action), state

    def forward(self, obs: Any, deterministic: bool = False) -> Any:
        """As in SB3: actions, values and log-probabilities if there is a V; else only actions."""
        actions = self._predict(obs, deterministic)
        if not self.has_values:
            return actions
        return actions, *self.evaluate_actions(obs, actions)[:2]

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        """In the env's units, or from -1 to 1 with `squash_output`."""
        policy, actions = self.agent.policy, self.agent.spaces.actions
        flat = self.flatten(observation)
        if deterministic or type(policy.head) not in (Gaussian, Softmax):
            chosen = policy(flat).clamp(*flat.new_tensor(actions.limits))
        else:
            draws = torch.rand(flat.shape[0], actions.size, device=flat.device)
            chosen = policy.distribution(flat).sample(draws)
        own_units = self.squash_output
        shaped: Tensor = (chosen if own_units else self._in_env_units(chosen)).reshape(
            -1, *actions.shape
        )
        return shaped if isinstance(self.action_space, spaces.Box) else shaped.long()

    def get_distribution(self, obs: Any) -> distributions.Distribution:
        """Over the env's actions. Discrete choices count from 0."""
        policy, space = self.agent.policy, self.action_space
        outputs = policy.outputs(self.flatten(obs))
        if type(policy.head) is Gaussian and not policy.head.squashes:
            normal = policy.head.distribution(outputs)
            radius = outputs.new_tensor(self.agent.spaces.actions.radius)
            return distributions.DiagGaussianDistribution(len(radius)).proba_distribution(
                self._in_env_units(normal.mean), normal.log_std + radius.log()
            )
        if type(policy.head) is not Softmax:
            raise UsageError(f"{self.agent.name}'s policy has none of SB3's distributions.")
        made: Any = distributions.MultiCategoricalDistribution(policy.head.counts)
        if isinstance(space, spaces.Discrete):
            made = distributions.CategoricalDistribution(int(space.n))
        elif isinstance(space, spaces.MultiBinary):
            made = distributions.BernoulliDistribution(len(policy.head.counts))
            outputs = outputs[:, 1::2] - outputs[:, ::2]
        return made.proba_distribution(outputs)  # type: ignore[no-any-return]

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Any, Tensor, Tensor]:
        """Values (None without a V), log-probabilities and entropies."""
        flat, known = self.flatten(obs), self.agent.spaces.actions
        own, stretch = actions.reshape(-1, known.size), 0.0
        if not self.squash_output:
            own = (own - flat.new_tensor(known.centre)) / flat.new_tensor(known.radius)
            if known.kind == "discrete":
                own = own.round()
            else:
                stretch = float(np.log(known.radius).sum())
        distribution = self.agent.policy.distribution(flat)
        values = self.predict_values(obs) if self.has_values else None
        return values, distribution.log_prob(own) - stretch, distribution.entropy() + stretch

    def predict_values(self, obs: Any) -> Tensor:
        if not self.has_values:
            raise UsageError(f"{self.agent.name} learns no state values.")
        values: Tensor = self.networks["critic"](self.flatten(obs))
        return values[:, None]

    def flatten(self, obs: Any) -> Tensor:
        """A batch of observation tensors, in the form that the agent's networks take."""
        columns = []
        for part in self.agent.spaces.observations.parts:
            values = part.pick(obs).reshape(-1, part.entries)
            if not part.one_hot:
                columns.append(values.float())
                continue
            for index, (count, start) in enumerate(zip(part.counts, part.starts, strict=True)):
                choices = values[:, index].long() - int(start)
                columns.append(functional.one_hot(choices, int(count)).float())
        # An open-loop policy is asked about its first step.
        return functional.pad(torch.cat(columns, 1), (0, int(self.agent.spaces.observations.clock)))

    @property
    def optimizer(self) -> torch.optim.Optimizer:  # type: ignore[override]
        """The one that trains the actor."""
        return self.optimizer_of(self.agent.policy)

    def optimizer_of(self, module: nn.Module) -> torch.optim.Optimizer:
        core = self.core_optimizer(module)
        if core is None:
            raise AttributeError(f"{self.agent.name} has no optimiser for that network.")
        if core not in self._views:
            self._views[core] = TorchView(core)
        return self._views[core].current(getattr(self.agent.algorithm.settings, "learning_rate", 0))

    def core_optimizer(self, module: nn.Module) -> Optimizer | None:
        # The last weight, since the first may be in an extractor that two networks share.
        last = list(module.parameters())[-1]
        cores = [m for m in self.agent.algorithm.modules() if isinstance(m, Optimizer)]
        return next((core for core in cores if any(w is last for w in core.weights)), None)

    @property
    def log_std(self) -> nn.Parameter:
        """For actions that span -1 to 1."""
        head = self.agent.policy.head
        if not (isinstance(head, Gaussian) and (head.source, head.link) == ("free", "exp")):
            raise AttributeError("This policy has no free log standard deviation.")
        return head.level

    @property
    def actor(self) -> "ActorView":
        return ActorView(self)

    @property
    def critic(self) -> "CriticView":
        return CriticView(self, self.networks.get_submodule("critic"))

    @property
    def pi_features_extractor(self) -> nn.Module:
        return self.features_extractor

    @property
    def vf_features_extractor(self) -> nn.Module:
        return self.critic.features_extractor

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Tensor:
        return super().extract_features(obs, features_extractor or self.features_extractor)

    def save(self, path: Any) -> None:
        """A checkpoint without the replay buffer, at exactly this path."""
        with emptied(self.agent):
            self.agent.save(path)

    @classmethod
    def load(cls, path: Any, device: torch.device | str = "auto", **keywords: Any) -> Self:
        """Keywords are as for a model's `load`."""
        return cls(saving.reopen(Checkpoint(path), None, device, keywords)[0])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy has an agent of its own, without the envs."""
        file = io.BytesIO()
        self.save(file)
        return type(self)(
            revive(Checkpoint(file), None, self.device, self.agent.settings.as_given())
        )

    @torch.no_grad()
    def _has_v(self) -> bool:
        """Whether there is a critic that takes an observation alone, as a Q does not."""
        critic = getattr(self.networks, "critic", None)
        if not isinstance(critic, Critic):
            return False
        try:
            critic(torch.zeros(2, self.agent.spaces.observations.size, device=self.agent.device))
        except (RuntimeError, IndexError):
            return False
        return True

    def _in_env_units(self, actions: Tensor) -> Tensor:
        known = self.agent.spaces.actions
        return actions * actions.new_tensor(known.radius) + actions.new_tensor(known.centre)

    def _extractor_of(self, module: Any) -> nn.Module:
        extractor = getattr(getattr(module, "network", None), "extractor", None)
        return extractor or FlattenExtractor(self.observation_space)


class _View(nn.Module):
    """One of the networks, called with observations as SB3 shapes them."""

    def __init__(self, policy: ModelPolicy, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self._policy: ModelPolicy
        self.features_extractor: nn.Module
        vars(self).update(_policy=policy, features_extractor=policy._extractor_of(module))

    @property
    def optimizer(self) -> torch.optim.Optimizer:
        return self._policy.optimizer_of(self.module)


class ActorView(_View):
    def __init__(self, policy: ModelPolicy) -> None:
        super().__init__(policy, policy.agent.policy)
        self.predict = policy.predict

    def forward(self, obs: Any) -> Tensor:
        return self._policy._predict(obs, deterministic=True)


class CriticView(_View):
    def forward(self, obs: Any, actions: Tensor | None = None) -> tuple[Tensor, ...]:
        """Actions span -1 to 1."""
        flat, networks = self._policy.flatten(obs), self._policy.networks.values()
        return tuple(each(flat, actions)[:, None] for each in networks if isinstance(each, Critic))

    def q1_forward(self, obs: Any, actions: Tensor) -> Tensor:
        return self.forward(obs, actions)[0]


def _fit(observation: Any, space: Any) -> Any:
    """An image may come channel-last, though the model saw it transposed."""
    is_image = isinstance(space, spaces.Box) and len(space.shape) == 3
    return maybe_transpose(np.asarray(observation), space) if is_image else observation


def _unused(policy: nn.Module, prefix: str) -> dict[str, Tensor]:
    """The buffers of features that are switched off. They are no parameters of this model."""
    return {
        f"{path}.{name}": buffer
        for path, module in policy.named_modules(prefix=prefix[:-1], remove_duplicate=False)
        if (isinstance(module, Normalizer) and not module.enabled)
        or (isinstance(module, Critic) and not module.rescale)
        for name, buffer in module.named_buffers(recurse=False)
    }


def _leave_out_unused(policy: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name in _unused(policy, prefix):
        state.pop(name, None)


def _put_back_unused(policy: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state.update(_unused(policy, prefix))
