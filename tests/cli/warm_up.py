"""Importing this does the slow part of starting, for the processes that are then forked."""

import io

import agentzoo.cli.main
import agentzoo.run.training

for name, env in (("a2c", "CartPole-v1"), ("cem", "Pendulum-v1")):
    agent = agentzoo.make(name, env, threads=1, compile=False).learn(1)
    agent.evaluate(1)
    agent.save(io.BytesIO())
    agent.close()
