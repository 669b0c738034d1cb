"""Serves requests on a compiled task whose envs live on a GPU."""

import copy
import functools
from typing import Self

import numpy as np
import torch
from torch import Tensor

from agentzoo.core.settings import Settings
from agentzoo.cuda.lanes import BAD_ACTION, BAD_WEIGHT
from agentzoo.cuda.rollouts import Envs, Rollouts, Shape, is_cut
from agentzoo.cuda.upkeep import Upkeep
from agentzoo.data.random import upload
from agentzoo.data.requests import Episodes, Steps
from agentzoo.data.rollout import TIME, TOTAL, Rollout
from agentzoo.data.spaces import Array
from agentzoo.errors import NonFiniteError
from agentzoo.models.policy import Policy
from agentzoo.native.ledger import Ledger
from agentzoo.native.worlds import World

# An algorithm whose requests keep changing shape must not fill the device.
_MOST_SHAPES = 4
_UNREAD = np.zeros(0)


class _UnreadRollout(Rollout):
    """Reading its episodes' returns or lengths waits for the device, so it is left until asked."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        super().__init__(*arguments, **keywords)  # type: ignore[arg-type]
        if self.episode_returns is _UNREAD:
            del self.episode_returns, self.episode_lengths

    @functools.cached_property
    def episode_returns(self) -> Array:  # type: ignore[override]
        return self._last_rows[:, TOTAL].astype(np.float64)

    @functools.cached_property
    def episode_lengths(self) -> Array:  # type: ignore[override]
        return self._last_rows[:, TIME].astype(np.int64) + 1

    @functools.cached_property
    def _last_rows(self) -> Array:
        return self.table[self.terminated + self.truncated > 0].numpy(force=True)

    def with_tensors(self, tensors: list[Tensor]) -> Self:
        replaced = copy.copy(self)
        replaced.table, replaced.cuts = tensors
        return replaced


class ResidentRunner:
    """`Steps` never wait for the device: what the CPU must know piles up there until it asks."""

    def __init__(self, world: World, policy: Policy, settings: Settings) -> None:
        self.world, self.policy, self.gamma = world, policy, settings.gamma
        self._graphs = settings.compile is not False
        self._envs = Envs.empty(settings.n_envs, world, policy.device)
        self._faults = torch.zeros(2, dtype=torch.int64, device=policy.device)
        self._by_shape: dict[Shape, Rollouts] = {}
        self._slots = [
            (store, name)
            for module in policy.modules()
            for store in (module._parameters, module._buffers)
            for name, tensor in store.items()
            if tensor is not None
        ]
        self._addresses: list[int] = []

    def move_in(self, ledger: Ledger, states: Array) -> None:
        """Go on from where the CPU's envs stand. The policy's weights must be finite."""
        _copy_in(self._envs, (*ledger, states))
        self._faults.zero_()
        self._follow_policy()
        self._upkeep.accept_weights()

    def copy_out(self, ledger: Ledger, states: Array) -> None:
        _copy_out(self._envs, (*ledger, states))

    def steps(self, request: Steps, limit: int) -> Rollout:
        lanes, count = len(self._envs.keys), request.count
        noisy, own = request.noise is not None, request.parameters is not None
        served = self._prepare(Shape(lanes, count, False, limit, True, noisy, own))
        served.run(request, self.gamma)
        table, cuts = served.work.table.clone(), served.cuts.clone()
        size = self.policy.spaces.observations.size
        return _UnreadRollout(table, size, request, cuts, count, True, len(table), _UNREAD, _UNREAD)

    def episodes(self, request: Episodes, ledger: Ledger, limit: int) -> Rollout:
        """It waits for the device, since the budget needs each episode's length."""
        own = request.parameters is not None
        served = self._prepare(Shape(request.count, limit, True, limit, request.record, False, own))
        _copy_in(served.envs, ledger)
        served.run(request, self.gamma)
        _copy_out(served.envs, ledger)
        self.check()
        return self._rollout_of_episodes(request, served.work.table, ledger.times, limit)

    def after_update(self) -> None:
        """Take the last request's observations into the normaliser, and guard the weights."""
        self._follow_policy()
        self._upkeep(self._latest.work.sums)

    def take_finished(self) -> tuple[int, float, int]:
        """How many episodes `steps` has finished since the last call; their returns and lengths."""
        episodes, returns, lengths = self._envs.finished.sum(0).tolist()
        self._envs.finished.zero_()
        return int(episodes), returns, int(lengths)

    def check(self) -> None:
        faults = self._faults.tolist()
        if faults[BAD_WEIGHT]:
            raise NonFiniteError("An update made the policy's weights NaN or infinite")
        if faults[BAD_ACTION]:
            raise NonFiniteError("An action is NaN or infinite")

    def _rollout_of_episodes(
        self, request: Episodes, grid: Tensor, lengths: Array, limit: int
    ) -> Rollout:
        table, cuts = grid[:0], self._faults[:0]
        if request.record:
            rows = np.flatnonzero(np.arange(limit) < lengths[:, None])
            table = grid.index_select(0, upload(torch.from_numpy(rows), grid.device))
            cuts = is_cut(table).nonzero()[:, 0]
        size, steps = self.policy.spaces.observations.size, int(lengths.sum())
        horizon = int(lengths.max())
        return Rollout(table, size, request, cuts, horizon, False, steps, _UNREAD, lengths)

    def _prepare(self, shape: Shape) -> Rollouts:
        self._follow_policy()
        if shape not in self._by_shape:
            if len(self._by_shape) == _MOST_SHAPES:
                del self._by_shape[next(iter(self._by_shape))]
            envs = self._envs
            if shape.one_episode:
                envs = Envs.empty(shape.lanes, self.world, self.policy.device)
            self._by_shape[shape] = Rollouts(
                shape, self.world, self.policy, envs, self._faults, self._graphs
            )
        self._latest = self._by_shape[shape]
        return self._latest

    def _follow_policy(self) -> None:
        """Graphs hold the addresses of the policy's tensors, so they go if one is replaced."""
        tensors: list[Tensor] = [store[name] for store, name in self._slots]  # type: ignore[misc]
        addresses = [tensor.data_ptr() for tensor in tensors]
        if addresses != self._addresses:
            # Holding the memory keeps a later tensor from getting the same address.
            self._addresses, self._held = addresses, [tensor.detach() for tensor in tensors]
            self._by_shape.clear()
            self._upkeep = Upkeep(self.policy, self._faults, self._graphs)


def _copy_in(envs: Envs, arrays: tuple[Array, ...]) -> None:
    for tensor, array in zip(envs, arrays, strict=False):
        tensor.copy_(upload(torch.from_numpy(array), tensor.device))


def _copy_out(envs: Envs, arrays: tuple[Array, ...]) -> None:
    for tensor, array in zip(envs, arrays, strict=False):
        array[:] = tensor.numpy(force=True)
