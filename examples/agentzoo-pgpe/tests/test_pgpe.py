import pytest

import agentzoo as az
from agentzoo.testing import CHECKS, check


@pytest.mark.parametrize("name", CHECKS)
def test_conformance(name):
    check("pgpe", name)


def test_it_balances_a_pole_on_the_compiled_path():
    agent = az.make("pgpe", "CartPole-v1").learn()
    assert (agent.settings.pairs, agent.collector.backend) == (8, "compiled")
    assert agent.evaluate(10).mean > 475


def test_the_policy_serves_other_algorithms_too():
    check("reinforce", "observations", "resume", policy="residual", policy_options={"width": 4})


def test_the_reporter_keeps_the_best_agent(tmp_path):
    returns = {}

    class Notes(az.Reporter):
        def on_log(self, agent, row):
            returns[row["steps"]] = row["return"]

    agent = az.make("pgpe", "CartPole-v1")
    agent.folder = tmp_path
    agent.learn(20_000, reporters=["keep-best", Notes()])
    assert az.load(tmp_path / "best.zip").num_timesteps == max(returns, key=returns.get)
