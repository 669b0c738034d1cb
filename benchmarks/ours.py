"""Our side of each throughput row."""

import functools
from typing import Any

import agentzoo
from measuring import PlainEnv, Work, main


def train(algorithm: str, env: str, steps: int, busy_seconds: float = 0.0, **settings: Any) -> Work:
    source = functools.partial(PlainEnv, busy_seconds) if env == "plain" else env
    # As a config file of its own would: the zoo's tuning for this env must not change the work.
    defaults = {
        name: field.default
        for name, field in agentzoo.algorithms()[algorithm].settings_class.model_fields.items()
    }
    del defaults["schedules"]
    agent = agentzoo.make(
        algorithm, source, **defaults | {"compile": True, "device": "cpu"} | settings
    )
    agent.learn(settings.get("learning_starts", 0))

    def work() -> int:
        before = agent.num_timesteps
        return agent.learn(steps).num_timesteps - before

    return work


if __name__ == "__main__":
    main({"train": train})
