"""Chooses actions for a policy: in compiled code where it can, through torch where it cannot."""

import numpy as np
import torch
from torch import Tensor

from agentzoo.data.spaces import Array
from agentzoo.errors import NonFiniteError
from agentzoo.models.heads import Gaussian
from agentzoo.models.lookup import OpenLoop
from agentzoo.models.policy import Policy
from agentzoo.native import stepwise
from agentzoo.native.choice import Exploration
from agentzoo.native.description import describe_head, describe_network
from agentzoo.native.simd import LANES, lane_array

NO_NOISE = np.zeros((0, 0), np.float32)
_SHARED_WEIGHTS = np.zeros((1, 0, LANES), np.float32)


class Actor:
    """Acts with the weights that the policy had at the last `refresh`."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.size = policy, policy.size
        self.compiled = policy.has_compiled_twin
        self.entries = describe_head(policy)
        self._parameters: list[Tensor] = list(policy.parameters())
        self._normalizer = policy.normalizer
        self._open_loop = policy.network if isinstance(policy.network, OpenLoop) else None
        self._weights = np.zeros(sum(p.numel() for p in self._parameters), np.float32)
        self._views: tuple[Array, ...] = ()
        self._addresses: list[int] = []
        self._own = _SHARED_WEIGHTS
        self._population: Tensor | None = None
        self.refresh()

    def refresh(self) -> None:
        """Read the policy again. If a weight is not finite, put the last finite ones back."""
        addresses = [parameter.data_ptr() for parameter in self._parameters]
        moved = addresses != self._addresses
        if moved:
            # On the CPU these share the policy's memory, so they stay valid until it moves.
            self._views = tuple(
                p.detach().float().reshape(-1).numpy(force=True) for p in self._parameters
            )
            shared = all(
                p.is_cpu and p.dtype == torch.float32 and p.is_contiguous()
                for p in self._parameters
            )
            self._addresses = addresses if shared else []
        weights = np.concatenate(self._views)
        if not stepwise.all_finite(weights):
            pieces = torch.from_numpy(self._weights).split([p.numel() for p in self._parameters])
            for parameter, piece in zip(self._parameters, pieces, strict=True):
                parameter.detach().copy_(piece.view_as(parameter))
            raise NonFiniteError("An update made the policy's weights NaN or infinite")
        if moved:
            self._layout = describe_network(self.policy)
            self._sums = self._normalizer.sums.numpy(force=True)
        if self._open_loop is None:
            self.network = (*self._layout, weights)
        elif moved or not np.array_equal(weights, self._weights):
            self.network = (*self._layout, self.native_weights(torch.from_numpy(weights)))
        self._weights = weights

    def take_in(self, sums: Array) -> None:
        """Update the policy's normaliser with more observations, in the form of its `sums`."""
        normalizer = self._normalizer
        if normalizer.adapts:
            stepwise.update_normalizer(
                self._sums, self._layout[-1], normalizer.columns, normalizer.mild, sums
            )
            if not self._addresses:
                normalizer.sums.copy_(torch.from_numpy(self._sums))
                normalizer.affine.copy_(torch.from_numpy(self._layout[-1]))

    def native_weights(self, parameters: Tensor) -> Array:
        """What compiled code reads for these weights. For an open loop: its whole motion."""
        if self._open_loop is not None and self.compiled:
            own, size = parameters.detach().to(self.policy.device), self._open_loop.weight.numel()
            motion = self._open_loop.table(own[..., :size]).flatten(-2)
            parameters = torch.cat([motion, own[..., size:]], -1)
        return np.ascontiguousarray(parameters.numpy(force=True), np.float32)

    def assign(self, parameters: Tensor | None) -> None:
        """Give lane i the weights `parameters[i]`; with None, give all the policy's own."""
        self._population, self._own = parameters, _SHARED_WEIGHTS
        if parameters is not None and self.compiled:
            blocks = self.native_weights(parameters)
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
        exploration: Exploration,
        noise: Array = NO_NOISE,
    ) -> Array:
        """`[len(lanes), action size]`. The other arrays, but for `noise`, cover every lane."""
        inputs = observations if self.compiled else self._torch_outputs(observations, lanes)
        actions = np.empty((len(lanes), len(self.entries)), np.float32)
        arguments = (inputs, lanes, keys, times, exploration, noise, actions)
        if not stepwise.act(self.network, self.entries, self._own, *arguments):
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
        if isinstance(head, Gaussian) and head.source != "state":
            return torch.cat([outputs, head.levels(outputs).expand_as(outputs)], 1)
        return outputs
