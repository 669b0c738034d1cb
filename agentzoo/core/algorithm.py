"""The base class of every algorithm."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

import torch
from torch import Tensor, nn

from agentzoo.core.blueprint import Blueprint, build_network
from agentzoo.core.registry import registry
from agentzoo.core.settings import CriticSettings, OptimizerSettings, Settings, StochasticSettings
from agentzoo.data.random import Random
from agentzoo.data.requests import Request
from agentzoo.data.rollout import Rollout
from agentzoo.data.spaces import ActionKind, Spaces
from agentzoo.errors import UsageError
from agentzoo.models.critics import Critic
from agentzoo.models.heads import Deterministic, Gaussian, Greedy, Head, Softmax
from agentzoo.models.lookup import Lookup
from agentzoo.models.networks import Dense
from agentzoo.models.normalizer import Normalizer
from agentzoo.models.optimizer import Optimizer
from agentzoo.models.policy import Policy
from agentzoo.models.torch_optimizer import TorchOptimizer
from agentzoo.updates.update import Update

S = TypeVar("S", bound=Settings)

Exploration = Literal["stochastic", "deterministic", "squashed"]
"""`squashed` is deterministic with tanh at the bounds, for an actor that needs a gradient there."""


class Algorithm(nn.Module, ABC, Generic[S]):
    """An update rule. Subclass `Algorithm[YourSettings]`, and write `setup`, `ask` and `tell`.

    Every module, tensor and plain number that is kept as an attribute goes into checkpoints.
    """

    name: ClassVar[str]
    """By default, the class's name in lower case."""
    actions: ClassVar[tuple[ActionKind, ...]] = ("discrete", "continuous")
    natural: ClassVar[bool] = False
    """Whether `estimate` is the natural gradient, which the gradient lab then compares it with."""
    settings_class: ClassVar[type[Settings]] = Settings

    policy: Policy
    """What acts. `setup` must make it."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.name = vars(cls).get("name", cls.__name__.lower())
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in get_args(base):
                if isinstance(argument, type) and issubclass(argument, Settings):
                    cls.settings_class = argument

    def __init__(self, spaces: Spaces, settings: S, random: Random) -> None:
        super().__init__()
        self.spaces = spaces
        self.settings = settings
        """With each schedule at its present value."""
        self.random = random
        """Draw from this, never from a global generator."""
        self.device = random.device
        self.num_timesteps = 0
        """Env steps so far. In `tell`, it includes the rollout's."""
        self.num_updates = 0
        """How many calls of `tell` have finished."""
        self.updates: dict[Callable[..., Any], Update] = {}
        self.eager_seconds = 0.0
        self.setup()
        self.to(self.device).eval()

    @abstractmethod
    def setup(self) -> None:
        """Make the policy and all other state."""

    @abstractmethod
    def ask(self) -> Request:
        """Say what experience the next update needs."""

    @abstractmethod
    def tell(self, rollout: Rollout) -> Mapping[str, Tensor | float] | None:
        """Learn from that experience, and give any numbers to log."""

    def estimate(self, rollout: Rollout) -> Tensor:
        """Optional: the gradient that `tell` would climb, in the order of `policy.vector()`."""
        raise NotImplementedError(f"{self.name} does not say what gradient it estimates.")

    def make_policy(self, exploration: Exploration | Head = "stochastic") -> Policy:
        """The policy that the settings describe, with a head that suits the action space."""
        settings, spaces = self.settings, self.spaces
        head = exploration if isinstance(exploration, Head) else self._head(exploration)
        blueprint = Blueprint(
            spaces,
            spaces.observations.size,
            head.inputs,
            settings.net_arch,
            settings.activation,
            settings.initialization,
        )
        network = build_network(
            registry().policies, settings.policy, settings.policy_options, blueprint
        )
        bounds = network.bounds if isinstance(network, Dense | Lookup) else None
        normalizer = Normalizer(spaces.observations, settings.normalize_observations, bounds)
        policy = Policy(spaces, normalizer, network, head).to(self.device)
        _check_network(network, blueprint, self.device, "policy")
        return policy

    def make_critic(self, of_actions: bool = False) -> Critic:
        """V, or Q if `of_actions`. The settings must be `CriticSettings`."""
        settings, spaces = self.settings, self.spaces
        if not isinstance(settings, CriticSettings):
            raise TypeError(
                f"To make a critic, {type(settings).__name__} must subclass CriticSettings."
            )
        blueprint = Blueprint(
            spaces,
            spaces.observations.size + (spaces.actions.outputs if of_actions else 0),
            1,
            settings.net_arch if settings.critic_net_arch is None else settings.critic_net_arch,
            settings.critic_activation or settings.activation,
            settings.initialization,
            self.policy,
        )
        network = build_network(
            registry().critics, settings.critic, settings.critic_options, blueprint
        )
        critic = Critic(self.policy, network, settings.rescale_values).to(self.device)
        _check_network(network, blueprint, self.device, "critic")
        return critic

    def make_optimizer(self, *modules: nn.Module) -> Optimizer:
        """Adam, unless the settings are `OptimizerSettings` that choose another."""
        settings = self.settings
        if not isinstance(settings, OptimizerSettings):
            return Optimizer(*modules)
        if isinstance(settings.optimizer, str):
            return Optimizer(*modules, rule=settings.optimizer, **settings.optimizer_options)
        return TorchOptimizer(*modules, kind=settings.optimizer, options=settings.optimizer_options)

    def _head(self, exploration: Exploration) -> Head:
        actions = self.spaces.actions
        if actions.kind == "discrete":
            return Softmax(actions) if exploration == "stochastic" else Greedy(actions)
        if exploration != "stochastic":
            return Deterministic(actions, squash=exploration == "squashed")
        settings = (
            self.settings if isinstance(self.settings, StochasticSettings) else StochasticSettings()
        )
        return Gaussian(
            actions,
            settings.log_std_init,
            settings.std,
            settings.std_link,
            settings.min_std,
            settings.squash,
        )

    @functools.cached_property
    def built_in_modules_only(self) -> bool:
        """A user's module may draw random numbers, or act differently in training mode."""
        own = ("agentzoo.models.", "agentzoo_plugins.")
        return all(
            module is self
            or type(module) in (nn.Linear, nn.ModuleList)
            or type(module).__module__.startswith(own)
            for module in self.modules()
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) in (int, float) and name in self.__dict__:
            self.__dict__[name] = value  # torch's checks take as long as a step of a task.
        elif type(value) is Tensor and name not in self._buffers:
            self.__dict__.pop(name, None)
            self.register_buffer(name, value)
        else:
            super().__setattr__(name, value)


def _check_network(
    network: nn.Module, blueprint: Blueprint, device: torch.device, role: str
) -> None:
    """Try the network once. This also gives a lazy module its weights."""
    with torch.no_grad():
        shape = network.eval()(torch.zeros(2, blueprint.inputs, device=device)).shape
    if shape != (2, blueprint.outputs):
        raise UsageError(
            f"The {role}'s network must map [batch, {blueprint.inputs}] to "
            f"[batch, {blueprint.outputs}], but for a batch of 2 it gave {list(shape)}."
        )
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise UsageError(f"The {role}'s network has no weights to train.")
