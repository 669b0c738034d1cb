"""Scores any entrant's policy, by the same code, on the env itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from agentzoo.envs.lanes import Env
from agentzoo.envs.source import EnvSource
from agentzoo.errors import NonFiniteError
from agentzoo.ranking.running.entrants import Predict
from agentzoo.ranking.running.process import beat
from agentzoo.run.evaluation import EVALUATION_CAP

_LANES = 20


class Scorer:
    def __init__(self, source: EnvSource) -> None:
        self.source = source
        self._envs: list[Env] = []

    def mean_return(self, predict: Predict, seeds: range) -> float:
        """Over one whole episode for each seed."""
        waves = [seeds[start : start + _LANES] for start in range(0, len(seeds), _LANES)]
        mean = sum(self._total(predict, wave) for wave in waves) / len(seeds)
        if not np.isfinite(mean):
            raise NonFiniteError("An evaluation episode's return is NaN or infinite.")
        return mean

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _total(self, predict: Predict, seeds: Sequence[int]) -> float:
        factory, space = self.source.factory, self.source.spaces.observations.space
        assert factory is not None
        self._envs += [factory() for _ in range(len(seeds) - len(self._envs))]
        observations = [env.reset(seed=s)[0] for env, s in zip(self._envs, seeds, strict=False)]
        batch: Any = create_empty_array(space, len(seeds))
        starts, state, total = np.ones(len(seeds), bool), None, 0.0
        running = dict(enumerate(self._envs[: len(seeds)]))
        for _ in range(self.source.time_limit or EVALUATION_CAP):
            # Finished lanes stay in the batch, so that each keeps its row of the state.
            actions, state = predict(concatenate(space, observations, batch), state, starts)
            starts = np.zeros(len(seeds), bool)
            for lane, env in list(running.items()):
                observations[lane], reward, terminated, truncated, _ = env.step(actions[lane])
                total += float(reward)
                if terminated or truncated:
                    del running[lane]
            beat()
            if not running:
                break
        return total
