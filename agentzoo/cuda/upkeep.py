"""What `Actor.take_in` and `Actor.refresh` do after each update, without leaving the device."""

import torch
from torch import Tensor

from agentzoo.cuda import launching
from agentzoo.cuda.graphs import Replayed
from agentzoo.cuda.lanes import BAD_WEIGHT, Statistics, take_in
from agentzoo.models.policy import Policy


class Upkeep:
    """Updates the normaliser, and puts the last finite weights back if an update spoilt them."""

    def __init__(self, policy: Policy, faults: Tensor, graphs: bool) -> None:
        normalizer, device = policy.normalizer, policy.device
        self._weights = [parameter.detach() for parameter in policy.parameters()]
        self._faults, self._adapts = faults, normalizer.adapts
        self._finite, self._new_sums = policy.vector(), torch.zeros_like(normalizer.sums)
        columns, mild = (
            torch.tensor(flags, dtype=torch.int64, device=device)
            for flags in (normalizer.columns.tolist(), [normalizer.mild])
        )
        statistics = Statistics(normalizer.sums, normalizer.affine, columns, mild, self._new_sums)
        self._take_in = launching.launcher(take_in, statistics, 1)
        self._run = Replayed(self._work, device) if graphs else self._work

    def __call__(self, sums_by_lane: Tensor) -> None:
        if self._adapts:
            torch.sum(sums_by_lane, 0, out=self._new_sums)
        self._run()

    def accept_weights(self) -> None:
        """Take the present weights as the last finite ones."""
        self._finite.copy_(self._vector())

    def _vector(self) -> Tensor:
        return torch.cat([weight.reshape(-1) for weight in self._weights])

    def _work(self) -> None:
        if self._adapts:
            self._take_in()
        vector = self._vector()
        fine = vector.isfinite().all()
        self._finite.copy_(torch.where(fine, vector, self._finite))
        self._faults[BAD_WEIGHT].add_(~fine)
        pieces = self._finite.split([weight.numel() for weight in self._weights])
        for weight, piece in zip(self._weights, pieces, strict=True):
            weight.copy_(piece.view_as(weight))
