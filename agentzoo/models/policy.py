"""The policy that every algorithm shares: normaliser, network, action head."""

from contextlib import AbstractContextManager

import torch
from torch import Tensor, nn
from torch.nn.utils.stateless import _reparametrize_module

from agentzoo.data.spaces import Spaces
from agentzoo.models.distributions import Distribution
from agentzoo.models.features import Cosines, Polynomial, RadialBases
from agentzoo.models.heads import Head
from agentzoo.models.lookup import Lookup, OpenLoop, Table
from agentzoo.models.networks import Dense
from agentzoo.models.normalizer import Normalizer

_TWINNED_FEATURES = (type(None), Polynomial, Cosines, RadialBases)


class Policy(nn.Module):
    """Maps `[batch, observation size]` raw observations to `[batch, action size]` actions.

    Both are the flat vectors of `Spaces`. Calling it gives the most likely action.
    """

    def __init__(
        self, spaces: Spaces, normalizer: Normalizer, network: nn.Module, head: Head
    ) -> None:
        super().__init__()
        self.spaces = spaces
        self.normalizer = normalizer
        self.network = network
        self.head = head
        self.register_buffer(
            "limits", torch.tensor(spaces.actions.limits, dtype=torch.float32), persistent=False
        )

    def outputs(self, observations: Tensor) -> Tensor:
        outputs: Tensor = self.network(self.normalizer(observations))
        return outputs

    def forward(self, observations: Tensor) -> Tensor:
        actions: Tensor = self.head(self.outputs(observations))
        return actions

    def distribution(self, observations: Tensor) -> Distribution:
        return self.head.distribution(self.outputs(observations))

    def clip(self, actions: Tensor) -> Tensor:
        """`actions` as the env would get them, still in the policy's units."""
        return actions.clamp(*self.get_buffer("limits"))

    @property
    def device(self) -> torch.device:
        return self.normalizer.affine.device

    @property
    def has_compiled_twin(self) -> bool:
        """A subclass may compute something else, and a population's rows lack frozen weights."""
        network = self.network
        dense = type(network) is Dense and type(network.features) in _TWINNED_FEATURES
        motion = isinstance(network, OpenLoop) and type(network).forward is Lookup.forward
        lookup = motion or type(network) is Table
        return (dense or lookup) and all(p.requires_grad for p in self.parameters())

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.named_parameters() if p.requires_grad}

    @property
    def size(self) -> int:
        """The number of trainable weights."""
        return sum(parameter.numel() for parameter in self.trainable().values())

    def vector(self) -> Tensor:
        """A flat copy of the trainable weights: the network's, then the head's."""
        return torch.cat([p.detach().reshape(-1) for p in self.trainable().values()])

    def unflatten(self, vector: Tensor) -> dict[str, Tensor]:
        """The last axis of `vector`, cut into the shapes of the trainable weights."""
        parameters = self.trainable()
        pieces = vector.split([p.numel() for p in parameters.values()], -1)
        return {
            name: piece.reshape(*vector.shape[:-1], *parameter.shape)
            for (name, parameter), piece in zip(parameters.items(), pieces, strict=True)
        }

    @torch.no_grad()
    def set_vector(self, vector: Tensor) -> None:
        for name, values in self.unflatten(vector).items():
            self.get_parameter(name).copy_(values)

    def using(self, vector: Tensor) -> AbstractContextManager[None]:
        """A context in which the policy computes with `vector` in place of its own weights."""
        return _reparametrize_module(self, self.unflatten(vector), tie_weights=True)
