"""Optuna's part: which settings to try next, and which trials to give up."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from agentzoo.ranking.tuning.history import Trial
from agentzoo.ranking.tuning.problem import Range

_TRIALS_BEFORE_PRUNING = 4


class Sampler:
    """A study in memory, brought up to date with the trials that were stored."""

    def __init__(
        self, space: dict[str, Range | list[Any]], maximize: bool, past: list[Trial], seed: int
    ) -> None:
        self.space = space
        self._distributions = {name: _distribution(span) for name, span in space.items()}
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(
            direction="maximize" if maximize else "minimize",
            # With the same seed, a resumed search would propose its first trials again.
            sampler=optuna.samplers.TPESampler(seed=(seed * 1_000_003 + len(past)) % 2**32),
            pruner=optuna.pruners.MedianPruner(_TRIALS_BEFORE_PRUNING),
        )
        optuna.logging.set_verbosity(verbosity)
        self._study.add_trials(map(self._frozen, past))
        self._open: dict[int, optuna.Trial] = {}

    def ask(self) -> Trial:
        asked = self._study.ask(self._distributions)
        trial = Trial(settings={name: self._value(name, x) for name, x in asked.params.items()})
        self._open[id(trial)] = asked
        return trial

    def is_hopeless(self, trial: Trial) -> bool:
        """Call this after each seed. The trial's mean so far is compared with others' there."""
        asked = self._open[id(trial)]
        asked.report(trial.mean, len(trial.values))
        return asked.should_prune()

    def tell(self, trial: Trial) -> None:
        asked = self._open.pop(id(trial))
        if trial.status == "ok":
            asked.report(trial.mean, len(trial.values))
            self._study.tell(asked, trial.mean)
        else:  # Optuna steers away from pruned trials, but ignores failed ones.
            self._study.tell(asked, state=TrialState.PRUNED)

    def _value(self, name: str, drawn: Any) -> Any:
        span = self.space[name]
        if isinstance(span, list):
            return span[drawn]
        # Rounded before it is tried, so that the config is short and is what was measured.
        return drawn if span.whole else min(max(float(f"{drawn:.4g}"), span.low), span.high)

    def _frozen(self, trial: Trial) -> optuna.trial.FrozenTrial:
        values, finished = trial.values, trial.status == "ok"
        return optuna.trial.create_trial(
            state=TrialState.COMPLETE if finished else TrialState.PRUNED,
            value=trial.mean if finished else None,
            params={name: self._drawn(name, value) for name, value in trial.settings.items()},
            distributions=self._distributions,
            intermediate_values={n: sum(values[:n]) / n for n in range(1, len(values) + 1)},
        )

    def _drawn(self, name: str, value: Any) -> Any:
        span = self.space[name]
        return span.index(value) if isinstance(span, list) else value


def _distribution(span: Range | list[Any]) -> BaseDistribution:
    if isinstance(span, list):  # By position, because Optuna's choices cannot be lists.
        return CategoricalDistribution(range(len(span)))
    if span.whole:
        return IntDistribution(int(span.low), int(span.high), log=span.log)
    return FloatDistribution(span.low, span.high, log=span.log)
