"""The statistics of Agarwal et al. (2021), "Deep RL at the edge of the statistical precipice".

Scores come as one array for each env, with a score for each seed. Every env has the same weight,
however many seeds it has. With equal counts, each function agrees with the paper's `rliable`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Strata: TypeAlias = Sequence[Floats]

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Bootstrap:
    """Resamples of the seeds within each env, as weights on the runs.

    Weights spare a sort for each resample. Row 0 is the sample itself.
    """

    def __init__(self, counts: Sequence[int], seed: int = 0, resamples: int = RESAMPLES) -> None:
        random = np.random.default_rng(seed)
        self.strata: list[Floats] = []
        for count in counts:
            rows = np.arange(resamples + 1)[:, None]
            draws = random.integers(count, size=(resamples + 1, count))
            draws[0] = np.arange(count)
            times = np.bincount((draws + rows * count).ravel(), minlength=draws.size)
            self.strata.append(times.reshape(draws.shape) / count)
        self.weights = np.concatenate(self.strata, 1) / len(counts)

    def iqm(self, scores: Strata) -> Estimate:
        """The mean of all runs but the lowest and the highest quarter."""
        pooled = np.concatenate(scores)
        order, cut = np.argsort(pooled), len(pooled) // 4 / len(pooled)
        below = self.weights.take(order, 1).cumsum(1).clip(cut, 1 - cut)
        # Summed by parts, equal scores give exactly that score, with no rounding.
        above = (1 - cut - below[:, :-1]) / (1 - 2 * cut)
        return _estimate(pooled[order[0]] + above @ np.diff(pooled[order]))

    def mean(self, scores: Strata) -> Estimate:
        return _estimate(self.weights @ np.concatenate(scores))

    def profile(self, scores: Strata, thresholds: Floats) -> Floats:
        """`[3, thresholds]`: the share of runs that score above each, and its interval."""
        return _bands(self.weights @ (np.concatenate(scores)[:, None] > thresholds))

    def curve(self, curves: Floats) -> Floats:
        """`[3, points]`: the mean of one env's `[seeds, points]` curves, and its interval."""
        return _bands(self.weights @ curves)


def improvement(first: Strata, second: Strata) -> Estimate:
    """The chance that, on an env chosen at random, a run of `first` beats one of `second`."""
    ours, theirs = (Bootstrap([len(s) for s in x], seed) for seed, x in enumerate((first, second)))
    chances = [
        np.einsum("rn,rn->r", left @ _wins(x, y), right)
        for left, right, x, y in zip(ours.strata, theirs.strata, first, second, strict=True)
    ]
    return _estimate(np.mean(chances, 0))


def improvements(entrants: Sequence[Strata]) -> Floats:
    """`improvement` of each row's entrant over each column's, without the intervals."""
    total = np.zeros((len(entrants), len(entrants)))
    for scores in zip(*entrants, strict=True):
        counts, pooled = np.array([len(s) for s in scores]), np.concatenate(scores)
        for column, theirs in enumerate(map(np.sort, scores)):
            beaten = theirs.searchsorted(pooled, "left") + theirs.searchsorted(pooled, "right")
            wins = np.add.reduceat(beaten, counts.cumsum() - counts)
            total[:, column] += wins / (2 * counts * len(theirs))
    return total / len(entrants[0])


def _wins(first: Floats, second: Floats) -> Floats:
    """A draw is half a win."""
    wins: Floats = (np.sign(first[:, None] - second) + 1) / 2
    return wins


def _bands(rows: Floats) -> Floats:
    bands: Floats = np.concatenate([rows[:1], np.percentile(rows[1:], [2.5, 97.5], axis=0)])
    return bands


def _estimate(rows: Floats) -> Estimate:
    return Estimate(*_bands(rows).round(12).tolist())
