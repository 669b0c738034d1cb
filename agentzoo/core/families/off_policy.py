"""What off-policy methods share: a warm-up, a replay buffer, and updates on samples from it."""

from abc import abstractmethod
from typing import Annotated, TypeVar

from pydantic import Field

from agentzoo.core.algorithm import Algorithm
from agentzoo.core.settings import Count, Fraction, Settings, Whole, setting
from agentzoo.data.requests import Steps
from agentzoo.data.rollout import Rollout, Transitions
from agentzoo.models.networks import Activation, Initialization
from agentzoo.models.replay import Replay
from agentzoo.updates.update import Metrics


class OffPolicySettings(Settings):
    total_steps: Count = setting(100_000, "The budget of env steps, which schedules span.")
    gamma: Fraction = setting(0.98, "The discount factor.")
    n_envs: Count = setting(1, "How many envs run side by side.")
    activation: Activation = setting("relu", "The hidden layers' activation.")
    initialization: Initialization = setting("uniform", "How layers start; uniform is torch's.")
    buffer_size: Count = setting(1_000_000, "The most steps that the replay buffer keeps.")
    batch_size: Count = setting(256, "Steps in each sample.", tune=[64, 128, 256])
    learning_starts: Whole = setting(1000, "Steps of random actions before the first update.")
    train_freq: Count = setting(1, "Steps of each env between rounds of updates.")
    gradient_steps: Annotated[int, Field(ge=-1)] = setting(
        -1, "Updates in each round; -1 is one for each env step."
    )
    n_steps: Annotated[Count, Field(le=1000)] = setting(1, "Rewards in each target.", tune=(1, 5))


S = TypeVar("S", bound=OffPolicySettings)


class OffPolicy(Algorithm[S]):
    """Write `explore` and `learn_from`, and call `super().setup()` in `setup`."""

    def setup(self) -> None:
        self.replay = Replay(self.spaces, self.settings.buffer_size, self.settings.n_steps)
        self.gradient_steps_taken = 0

    @abstractmethod
    def explore(self, count: int) -> Steps:
        """The request for `count` steps once the warm-up is over."""

    @abstractmethod
    def learn_from(self, batch: Transitions) -> Metrics:
        """Take one gradient step."""

    def ask(self) -> Steps:
        if self.num_timesteps < self.settings.learning_starts:
            return Steps(self.settings.train_freq, epsilon=1.0)
        return self.explore(self.settings.train_freq)

    def tell(self, rollout: Rollout) -> Metrics:
        settings, metrics = self.settings, Metrics()
        self.replay.add(rollout)
        if self.num_timesteps > settings.learning_starts:
            for _ in range(
                len(rollout) if settings.gradient_steps < 0 else settings.gradient_steps
            ):
                batch = self.replay.sample(settings.batch_size, self.random, settings.gamma)
                metrics |= self.learn_from(batch)
                self.gradient_steps_taken += 1
        return metrics
