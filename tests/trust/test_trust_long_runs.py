"""What shows only after many updates: a critic's fixed point, and memory."""

import gc

import psutil
import pytest
import torch
from trust_kit import ALGORITHMS, Walk, Witness, small, task_for

import agentzoo as az

# Whichever of these an algorithm has make its critic settle soon, on the rewards alone.
BRISK = {
    "learning_rate": 0.02,
    "tau": 0.3,
    "target_update_interval": 9,
    "ent_coef": 1e-6,
    "solver": "matrix_free",
}


class OneState(Walk):
    def observe(self):
        return self.array.copy()


def agent_with_critics(name, flags):
    kind = az.algorithms()[name]
    brisk = {k: v for k, v in BRISK.items() if k in kind.settings_class.model_fields}
    return small(
        name, lambda: OneState(kind.actions[-1], flags=flags, reward=1.0), gamma=0.9, **brisk
    )


def has_a_critic(name):
    return issubclass(az.algorithms()[name].settings_class, az.CriticSettings)


def value_after(agent, updates):
    seen = Witness()
    for _ in range(updates):
        agent.learn(1, reporters=[seen])
    critic = next(m for m in agent.algorithm.modules() if isinstance(m, az.Critic))
    last = seen.rollouts[-1]
    with torch.no_grad():
        try:
            return float(critic(last.observations).mean())
        except RuntimeError:  # It is a Q critic.
            return float(critic(last.observations, last.actions).mean())


@pytest.mark.slow
@pytest.mark.parametrize("name", list(filter(has_a_critic, ALGORITHMS)))
def test_critics_see_through_a_time_limit_but_not_through_an_ending(name):
    cut, values = agent_with_critics(name, (False, True)), []
    while len(values) < 3 or values[-3:] != pytest.approx([10] * 3, abs=0.5):
        assert len(values) < 40, values
        values.append(value_after(cut, 30))
    # One step in three ends the episode, so the value is 1 / (1 - 0.9 * 2 / 3) or a little less.
    assert 1.5 < value_after(agent_with_critics(name, (True, True)), 30 * len(values)) < 3.3


@pytest.mark.slow
@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("backend", ["auto", "gymnasium"])
def test_memory_is_flat_over_a_run_ten_times_as_long(name, backend):
    def usage(updates):
        for _ in range(updates):
            agent.learn(1, reporters=[az.Reporter()])
        agent.evaluate(1)
        gc.collect()
        return psutil.Process().memory_info().rss, len(gc.get_objects())

    agent = small(name, task_for(name), backend=backend, max_episode_steps=20)
    (memory, objects), (later_memory, later_objects) = usage(100), usage(900)
    assert later_objects - objects < 100
    assert later_memory - memory < 8 * 2**20
