"""An agent's deterministic `predict`, from the env's observation to its action, as one module."""

import copy
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from agentzoo.data.spaces import Actions, Array, ObservationPart
from agentzoo.errors import UsageError
from agentzoo.run import vec_normalize
from agentzoo.run.agent import Agent


class Port(NamedTuple):
    """An input or the output. `shape` is without the batch axis."""

    name: str
    dtype: str
    shape: tuple[int, ...]


class Standalone(nn.Module):
    """Takes a batch for each of `inputs`, in that order. It holds a copy of the weights."""

    preset: Tensor | None

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        observations, actions = agent.spaces.observations, agent.spaces.actions
        self.inputs = [
            Port(".".join(map(str, ("observation", *p.path))), str(p.space.dtype), p.shape)
            for p in observations.parts
        ]
        self.clock = observations.clock
        if self.clock:
            self.inputs.append(Port("time", "int64", ()))
        self.output = Port("action", str(actions.space.dtype), actions.shape)
        self.encoders = nn.ModuleList(_Encoder(part) for part in observations.parts)
        preset = _preset_of(agent)
        self.register_buffer("preset", None if preset is None else torch.tensor(preset))
        self.policy = copy.deepcopy(agent.policy).cpu()
        for parameter in self.policy.parameters():
            # It may be a view of an optimiser's vector, which holds the critic too.
            parameter.data = parameter.data.clone()
        self.decoder = _Decoder(actions)
        self.requires_grad_(False).eval()

    def forward(self, *inputs: Tensor) -> Tensor:
        exact = torch.float32 if self.preset is None else torch.float64
        pieces = [encode(part) for encode, part in zip(self.encoders, inputs, strict=False)]
        flat = torch.cat([piece.to(exact) for piece in pieces], 1)
        if self.preset is not None:
            mean, scale, limit = self.preset.unbind()
            flat = ((flat - mean) * scale).clamp(-limit, limit).float()
        if self.clock:
            flat = torch.cat([flat, inputs[-1][:, None].float()], 1)
        actions: Tensor = self.decoder(self.policy(flat))
        return actions

    def example(self, batch: int = 2) -> tuple[Tensor, ...]:
        return tuple(torch.tensor(np.zeros((batch, *p.shape), p.dtype)) for p in self.inputs)


class _Encoder(nn.Module):
    """The twin of `ObservationPart.encode`."""

    sources: Tensor
    choices: Tensor

    def __init__(self, part: ObservationPart) -> None:
        super().__init__()
        self.entries, self.one_hot = part.entries, part.one_hot
        if self.one_hot:
            # For each column: the entry that it looks at, and the choice that turns it on.
            sources = np.repeat(np.arange(part.entries), part.counts)
            choices = np.arange(len(sources)) + (part.starts - part.firsts)[sources]
            self.register_buffer("sources", torch.tensor(sources))
            self.register_buffer("choices", torch.tensor(choices))

    def forward(self, values: Tensor) -> Tensor:
        values = values.reshape(values.shape[0], self.entries)
        if self.one_hot:
            return values.long().index_select(1, self.sources) == self.choices
        return values


class _Decoder(nn.Module):
    """The twin of `Actions.decode`."""

    mapping: Tensor

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.shape, self.rounded = actions.shape, actions.rounded
        self.discrete = not isinstance(actions.space, Box)
        self.dtype = torch.tensor(np.zeros(0, actions.space.dtype)).dtype
        mapping = torch.tensor(
            np.stack([actions.centre, actions.radius, actions.low, actions.high])
        )
        # Many runtimes have no float64, so only a space that needs it gets it.
        exact = self.dtype if self.dtype == torch.float32 else torch.float64
        self.register_buffer("mapping", mapping[:1].long() if self.discrete else mapping.to(exact))

    def forward(self, actions: Tensor) -> Tensor:
        values = actions.to(self.mapping.dtype)
        if self.discrete:
            values = values + self.mapping
        else:
            centre, radius, low, high = self.mapping.unbind()
            values = (values * radius + centre).clamp(low, high)
        if self.rounded:
            values = values.round()
        return values.to(self.dtype).reshape(values.shape[0], *self.shape)


def _preset_of(agent: Agent) -> Array | None:
    """The statistics of a `VecNormalize`, whether it is gone or still around the agent's env."""
    stored = agent.attachments.get(vec_normalize.ATTACHMENT)
    if agent.env_id is None:
        with suppress(UsageError):  # It was loaded without its env.
            if wrapper := vec_normalize.wrapper_of(agent.collector.source.instance):
                stored = vec_normalize.statistics(wrapper)
    observations = agent.spaces.observations
    preset = vec_normalize.as_preset(stored, observations) if stored else observations.preset
    return None if preset is None else preset[:, : observations.parts[-1].columns.stop]
