"""Deep Q-networks (Mnih et al. 2015); given a table, Q-learning or SARSA."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

import agentzoo as az
from agentzoo import setting


class DQNSettings(az.OffPolicySettings):
    learning_rate: az.Positive = setting(
        1e-3, "Adam's step size, for a network.", tune=(1e-4, 1e-2)
    )
    table_rate: az.Fraction = setting(
        0.01, "A table's least step size; it starts at 1.", tune=(0.003, 0.5)
    )
    batch_size: az.Count = setting(128, "Steps in each sample.", tune=[64, 128, 256])
    train_freq: az.Count = setting(4, "Steps of each env between rounds of updates.")
    gradient_steps: az.Whole = setting(1, "Updates in each round.")
    target: Literal["max", "double", "sarsa"] = setting(
        "max", "Which next action's value is the target."
    )
    target_update_interval: az.Count = setting(
        250, "Env steps between copies to the target network.", tune=(10, 2000)
    )
    max_grad_norm: az.Positive = setting(10.0, "Longer gradients are shortened to this.")
    loss: Literal["squared", "huber"] = setting(
        "squared", "huber is SB3's; it is biased by skewed rewards."
    )
    exploration: Literal["epsilon", "greedy", "boltzmann", "ucb"] = setting(
        "epsilon", "The implicit policy."
    )
    exploration_initial_eps: az.Fraction = setting(1.0, "The first epsilon.")
    exploration_final_eps: az.Fraction = setting(0.1, "The last epsilon.", tune=(0.01, 0.2))
    exploration_fraction: az.Fraction = setting(
        0.2, "The share of the budget between them.", tune=(0.05, 0.5)
    )
    temperature: az.Positive = setting(1.0, "Boltzmann's temperature.")
    ucb_coef: az.NonNegative = setting(1.0, "The weight of UCB's bonus.")


class DQN(az.OffPolicy[DQNSettings]):
    """Fits Q to one-step targets and acts on it. With several entries, Q is a sum over them."""

    actions = ("discrete",)

    def setup(self) -> None:
        super().setup()
        self.policy = self.make_policy("deterministic")
        self.tabular = isinstance(self.policy.network, az.Table)
        if self.tabular:
            self.visits = torch.zeros(self.policy.size)
        elif self.settings.exploration == "ucb":
            raise az.UsageError("UCB counts the visits to each state, so it needs policy='table'.")
        else:
            self.policy_target, self.optimizer = az.Target(self.policy), az.Optimizer(self.policy)
        self._counts: list[int] = self.spaces.actions.counts.tolist()
        self.firsts = torch.tensor([0, *self._counts[:-1]]).cumsum(0)

    def explore(self, count: int) -> az.Steps:
        settings = self.settings
        if settings.exploration == "epsilon":
            done = min(
                self.num_timesteps / max(settings.exploration_fraction * settings.total_steps, 1), 1
            )
            first, last = settings.exploration_initial_eps, settings.exploration_final_eps
            return az.Steps(count, epsilon=first + done * (last - first))
        if settings.exploration == "ucb":
            return az.Steps(count, parameters=self.optimistic_table().expand(settings.n_envs, -1))
        return az.Steps(
            count, temperature=settings.temperature * (settings.exploration == "boltzmann")
        )

    def optimistic_table(self) -> Tensor:
        visits = self.visits.view(-1, sum(self._counts))
        bonus = (
            (visits.sum(1, keepdim=True) / len(self._counts)).clamp(min=1).log() / visits
        ).sqrt()
        return (self.policy.vector() + self.settings.ucb_coef * bonus.flatten()).where(
            self.visits > 0, 1e30
        )

    def tell(self, rollout: az.Rollout) -> az.Metrics:
        if self.tabular:
            return self.update_table(rollout)
        interval = self.settings.target_update_interval
        if self.num_timesteps // interval > (self.num_timesteps - rollout.steps) // interval:
            self.policy_target.follow(self.policy, 1.0)
        if self.settings.target == "sarsa":  # It is on-policy, so it cannot replay.
            return self.fit(rollout.observations, rollout.actions, self.fresh_targets(rollout))
        return super().tell(rollout)

    def learn_from(self, batch: az.Transitions) -> az.Metrics:
        return self.update(batch)

    @az.compiled
    def update(self, batch: az.Transitions) -> az.Metrics:
        with torch.no_grad():
            values = self.policy_target.copy.outputs(batch.next_observations)
            double = self.settings.target == "double"
            best = self.policy(batch.next_observations) if double else self.policy.head(values)
            targets = batch.rewards + batch.discounts(self.settings.gamma) * self.taken(
                values, best
            )
        return self.fit(batch.observations, batch.actions, targets)

    def fit(self, observations: Tensor, actions: Tensor, targets: Tensor) -> az.Metrics:
        values, huber = (
            self.taken(self.policy.outputs(observations), actions),
            self.settings.loss == "huber",
        )
        loss = (
            functional.smooth_l1_loss(values, targets)
            if huber
            else (values - targets).square().mean() / 2
        )
        self.optimizer.minimize(loss, self.settings.learning_rate, self.settings.max_grad_norm)
        return {"loss": loss, "value": values.mean()}

    @torch.no_grad()
    def update_table(self, rollout: az.Rollout) -> az.Metrics:
        """Each entry moves toward the mean of its targets, by a step that falls with its visits."""
        network = self.policy.network
        assert isinstance(network, az.Table)
        errors = self.fresh_targets(rollout) - self.taken(
            self.policy.outputs(rollout.observations), rollout.actions
        )
        cells = network.cells.index(self.policy.normalizer(rollout.observations))
        entries = (
            cells[:, None] * network.outputs + self.firsts + rollout.actions.long()
        ).flatten()
        entries, places, repeats = entries.unique(return_inverse=True, return_counts=True)
        shares = errors.repeat_interleave(len(self._counts)) / len(self._counts)
        self.visits[entries] += repeats
        rates = (self.visits[entries] ** -0.6).clamp(min=self.settings.table_rate)
        sums = torch.zeros_like(rates).index_add_(0, places, shares)
        network.weight[entries] += (1 - (1 - rates) ** repeats) * sums / repeats
        return {"td_error": errors.abs().mean()}

    @torch.no_grad()
    def fresh_targets(self, rollout: az.Rollout) -> Tensor:
        values = self.policy.outputs(rollout.next_observations)
        following = self.taken(values, self.policy.head(values))
        if self.settings.target == "sarsa":
            # Where the next action is not known yet, its expected value stands in for it.
            request, groups = rollout.request, values.split(self._counts, 1)
            if request.temperature:
                following = torch.stack(
                    [((q / request.temperature).softmax(1) * q).sum(1) for q in groups]
                ).sum(0)
            following = following.lerp(
                torch.stack([q.mean(1) for q in groups]).sum(0), request.epsilon
            )
            following = following.where(
                rollout.ends > 0, self.taken(values, rollout.actions.roll(-1, 0))
            )
        return rollout.rewards + self.settings.gamma * (1 - rollout.terminated) * following

    def taken(self, values: Tensor, actions: Tensor) -> Tensor:
        return values.gather(1, self.firsts + actions.long()).sum(1)


@az.hookimpl
def agentzoo_algorithms() -> list[type[DQN]]:
    return [DQN]
