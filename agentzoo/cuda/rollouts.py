"""Runs the torch policy and a compiled task's kernel in turn, without leaving the device."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from agentzoo.cuda import launching
from agentzoo.cuda.graphs import Replayed
from agentzoo.cuda.lanes import Work, lane_functions
from agentzoo.data.random import upload
from agentzoo.data.requests import Request, Steps
from agentzoo.data.rollout import END, TERMINATED, row_width
from agentzoo.models.heads import Gaussian
from agentzoo.models.lookup import Lookup
from agentzoo.models.normalizer import SUMS
from agentzoo.models.policy import Policy
from agentzoo.native.description import describe_head
from agentzoo.native.worlds import World

# Capturing costs as much as running eagerly, so a long request replays one short graph.
_MOST_STEPS_IN_A_GRAPH = 64


class Shape(NamedTuple):
    """Requests of one shape share their memory and their graphs."""

    lanes: int
    steps: int
    one_episode: bool
    time_limit: int
    records: bool
    adds_noise: bool
    has_parameters: bool


class Envs(NamedTuple):
    """The first fields of `Work`, which outlast a request."""

    keys: Tensor
    times: Tensor
    totals: Tensor
    states: Tensor
    finished: Tensor

    @classmethod
    def empty(cls, lanes: int, world: World, device: torch.device) -> "Envs":
        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(lanes, *shape, dtype=dtype, device=device)

        whole, double = torch.int64, torch.float64
        states = zeros(torch.float32, world.state_size)
        return cls(zeros(whole), zeros(whole), zeros(double, 3), states, zeros(double, 3))


class Rollouts:
    """Serves requests of one shape. Each overwrites the results of the last."""

    def __init__(
        self, shape: Shape, world: World, policy: Policy, envs: Envs, faults: Tensor, graphs: bool
    ) -> None:
        self.shape, self.policy, self.envs = shape, policy, envs
        self.work = _allocate(shape, world, policy, envs, faults)
        device, lanes = policy.device, shape.lanes
        # A lane has a row of weights, or of outputs for each cell of a table, or neither.
        self._own: Tensor | None = None
        self._numbers: tuple[float, ...] = ()
        self._every_lane = torch.arange(lanes, device=device)
        self._rounds = -(-shape.steps // _MOST_STEPS_IN_A_GRAPH)
        self.cuts = torch.zeros(_most_cuts(shape), dtype=torch.int64, device=device)
        """For `Steps`."""

        def repeated(work: Callable[[], None]) -> Callable[[], None]:
            return Replayed(work, device) if graphs else work

        begin, self._advance = (
            launching.launcher(function, self.work, lanes)
            for function in lane_functions(world.task)
        )
        self._begin, self._round = repeated(begin), repeated(self._take_steps)
        self._find_cuts = repeated(self._list_cuts)

    @torch.no_grad()
    def run(self, request: Request, gamma: float) -> None:
        work, shape = self.work, self.shape
        if self._numbers != (numbers := (*request.exploration, gamma)):
            self._numbers = numbers
            work.numbers.copy_(upload(torch.tensor(numbers, dtype=torch.float64), self.cuts.device))
        if isinstance(request, Steps) and request.noise is not None:
            work.added_noise.copy_(request.noise)
        self._read_weights(request.parameters)
        self._begin()
        for later in reversed(range(self._rounds)):
            self._round()
            # Waiting to learn that all episodes are over costs less than running to the limit.
            if shape.one_episode and later and work.taken.min() == shape.steps:
                break
        if not shape.one_episode:
            self._find_cuts()

    def _read_weights(self, parameters: Tensor | None) -> None:
        """Whatever is the same at every step is worked out once, outside the graph."""
        policy, network, head = self.policy, self.policy.network, self.policy.head
        own = None if parameters is None else parameters.to(policy.device, torch.float32)
        if isinstance(head, Gaussian) and head.source == "free":
            levels = head.level[None] if own is None else own[:, -head.size :]
            self.work.outputs[head.size :] = levels.T
        if isinstance(network, Lookup):
            weight = network.weight[None] if own is None else own[:, : network.weight.numel()]
            own = network.table(weight)
        if own is not None:
            if self._own is None:
                self._own = own.new_empty(own.shape)
            self._own.copy_(own)

    def _take_steps(self) -> None:
        work, count = self.work, self.policy.head.inputs
        for _ in range(-(-self.shape.steps // self._rounds)):
            work.outputs[:count].copy_(self._outputs(work.seen).T)
            self._advance()

    def _outputs(self, observations: Tensor) -> Tensor:
        policy, network = self.policy, self.policy.network
        if self._own is None:
            return policy.outputs(observations)
        if isinstance(network, Lookup):
            cells = network.cells.index(policy.normalizer(observations).nan_to_num())
            return self._own.expand(len(cells), -1, -1)[self._every_lane, cells]

        def for_one(weights: Tensor, observation: Tensor) -> Tensor:
            with policy.using(weights):
                return policy.outputs(observation[None])[0]

        outputs: Tensor = torch.func.vmap(for_one)(self._own, observations)
        return outputs

    def _list_cuts(self) -> None:
        """Pads as `close_table` does. `nonzero` would wait for the device, to learn its size."""
        table, size = self.work.table, len(self.cuts)
        rows, marked = torch.arange(len(table), device=table.device), is_cut(table)
        counts = marked.cumsum(0)
        # Every other row is sent to a spare place at the end.
        places = torch.where(marked, counts - 1, size)
        found = rows.new_full((size + 1,), len(table) - 1).scatter_(0, places, rows)
        self.cuts.copy_(torch.where(rows[:size] < counts[-1], found[:size], found[0]))


def is_cut(table: Tensor) -> Tensor:
    return table[:, END] > table[:, TERMINATED]


def _most_cuts(shape: Shape) -> int:
    """A lane's last row, and the time limits that it can meet before."""
    return shape.lanes * (1 - (1 - shape.steps) // shape.time_limit)


def _allocate(shape: Shape, world: World, policy: Policy, envs: Envs, faults: Tensor) -> Work:
    spaces, device, lanes = policy.spaces, policy.device, shape.lanes
    observed, entries = spaces.observations.size, spaces.actions.size
    outputs = 2 * entries if isinstance(policy.head, Gaussian) else policy.head.inputs
    plan = (
        shape.steps,
        shape.one_episode,
        shape.time_limit,
        spaces.observations.clock,
        shape.records,
        shape.adds_noise,
        policy.normalizer.adapts,
    )

    def zeros(*sizes: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros([max(size, 1) for size in sizes], dtype=dtype, device=device)

    return Work(
        **envs._asdict(),
        faults=faults,
        plan=torch.tensor(plan, dtype=torch.int64, device=device),
        numbers=zeros(5, dtype=torch.float64),
        constants=torch.tensor(world.constants.tolist() or [0], dtype=torch.float64, device=device),
        entries=torch.tensor(describe_head(policy), device=device),
        added_noise=zeros(lanes, shape.steps * shape.adds_noise, entries),
        taken=zeros(lanes, dtype=torch.int64),
        seen=zeros(lanes, observed),
        outputs=zeros(outputs, lanes),
        actions=zeros(entries, lanes),
        applied=zeros(lanes, entries),
        noise=zeros(lanes, world.noise_size, dtype=torch.float64),
        following=zeros(lanes, observed),
        table=zeros(lanes * shape.steps * shape.records, row_width(observed, entries)),
        sums=zeros(lanes, SUMS, observed, dtype=torch.float64),
    )
