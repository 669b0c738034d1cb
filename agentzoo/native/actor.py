"""Chooses actions for a policy: in compiled code where it can, through torch where it cannot."""

import numpy as np
import torch
from torch import Tensor

from agentzoo.data.spaces import Array
from agentzoo.errors import NonFiniteError
from agentzoo.models.heads import Deterministic, Gaussian, Greedy, Softmax
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy
from agentzoo.native import stepwise
from agentzoo.native.choice import DETERMINISTIC, GAUSSIAN, GREEDY, SOFTMAX, Chooser
from agentzoo.native.network import RELU, TANH, Network
from agentzoo.native.simd import LANES, lane_array

_HEADS = {Softmax: SOFTMAX, Greedy: GREEDY, Gaussian: GAUSSIAN, Deterministic: DETERMINISTIC}
_SHARED_WEIGHTS = np.zeros((1, 0, LANES), np.float32)
NO_NOISE = np.zeros((0, 0), np.float32)


class Actor:
    """Acts with the weights that the policy had at the last `refresh`."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.chooser = Chooser(_HEADS[type(policy.head)], _action_entries(policy))
        self._parameters: list[Tensor] = list(policy.parameters())
        self.size = policy.size
        dense = policy.network
        # A subclass may compute something else, and frozen weights are not in a population's rows.
        self.compiled = type(dense) is Dense and all(p.requires_grad for p in self._parameters)
        self.network = Network(
            np.array(dense.sizes if self.compiled else [], np.int64),
            RELU if self.compiled and dense.activation == "relu" else TANH,
            policy.normalizer.affine.cpu().numpy(),
            self._read_weights(),
        )
        self._own = _SHARED_WEIGHTS
        self._population: Tensor | None = None

    def refresh(self) -> None:
        """Read the policy again. If a weight is not finite, put the last finite ones back."""
        weights = self._read_weights()
        if not np.isfinite(weights).all():
            pieces = torch.from_numpy(self.network.weights).split(
                [p.numel() for p in self._parameters]
            )
            for parameter, piece in zip(self._parameters, pieces, strict=True):
                parameter.detach().copy_(piece.view_as(parameter))
            raise NonFiniteError("An update made the policy's weights NaN or infinite")
        sizes, activation, _, _ = self.network
        self.network = Network(
            sizes, activation, self.policy.normalizer.affine.cpu().numpy(), weights
        )

    def _read_weights(self) -> Array:
        with torch.no_grad():
            weights: Tensor = torch._C._nn.flatten_dense_tensors(self._parameters)
        return weights.numpy(force=True).astype(np.float32)

    def assign(self, parameters: Tensor | None) -> None:
        """Give lane i the weights `parameters[i]`; with None, give all the policy's own."""
        self._population, self._own = parameters, _SHARED_WEIGHTS
        if parameters is not None and self.compiled:
            blocks = parameters.numpy(force=True)
            count, size = -(-len(blocks) // LANES), blocks.shape[1]
            self._own = lane_array(count * size).reshape(count, size, LANES)
            for block in range(count):
                lanes = blocks[block * LANES : (block + 1) * LANES]
                self._own[block, :, : len(lanes)] = lanes.T

    def act(
        self,
        observations: Array,
        lanes: Array,
        keys: Array,
        times: Array,
        deterministic: bool,
        epsilon: float = 0.0,
        noise: Array = NO_NOISE,
    ) -> Array:
        """`[len(lanes), action size]`. The other arrays, but for `noise`, cover every lane."""
        inputs = observations if self.compiled else self._torch_outputs(observations, lanes)
        actions = np.empty((len(lanes), len(self.chooser.entries)), np.float32)
        arguments = (inputs, lanes, keys, times, deterministic, epsilon, noise, actions)
        if not stepwise.act(self.network, self.chooser, self._own, *arguments):
            field = "action" if np.isfinite(observations[lanes]).all() else "observation"
            raise NonFiniteError(f"An {field} is NaN or infinite")
        return actions

    @torch.no_grad()
    def _torch_outputs(self, observations: Array, lanes: Array) -> Array:
        batch = torch.from_numpy(observations[lanes]).to(self.policy.device)
        if self._population is None:
            outputs = self._head_inputs(batch)
        else:
            each = []
            for observation, lane in zip(batch.split(1), lanes.tolist(), strict=True):
                with self.policy.using(self._population[lane].to(batch)):
                    each.append(self._head_inputs(observation))
            outputs = torch.cat(each)
        every_lane = np.zeros((len(observations), outputs.shape[1]), np.float32)
        every_lane[lanes] = outputs.numpy(force=True)
        return every_lane

    def _head_inputs(self, observations: Tensor) -> Tensor:
        outputs, head = self.policy.outputs(observations), self.policy.head
        if isinstance(head, Gaussian):
            return torch.cat([outputs, head.log_std.expand_as(outputs)], 1)
        return outputs


def _action_entries(policy: Policy) -> Array:
    actions, head = policy.spaces.actions, policy.head
    # An entry whose bounds are equal has no width to scale by.
    radius = np.where(actions.radius > 0, actions.radius, 1.0)
    largest = np.finfo(np.float32).max
    low, high = np.clip(
        (np.stack([actions.low, actions.high]) - actions.centre) / radius, -largest, largest
    )
    none = np.zeros(actions.size)
    squashed = head.squashed.cpu().numpy() if isinstance(head, Deterministic) else none
    choices = actions.counts if actions.kind == "discrete" else none
    columns = [actions.centre, actions.radius, low, high, squashed, choices]
    return np.stack(columns, 1).astype(np.float32)
