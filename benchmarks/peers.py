"""The peers' side of each throughput row. It runs in a venv of its own, without agentzoo."""

from typing import Any

import numpy as np

from measuring import PlainEnv, Work, main


def gymnax_population(population: int) -> Work:
    """Rollouts only: one Pendulum episode for each of many networks with 16 tanh units."""
    import gymnax
    import jax
    import jax.numpy as jnp

    env, parameters = gymnax.make("Pendulum-v1")

    def episode(weights: Any, key: Any) -> Any:
        w1, b1, w2, b2 = jnp.split(weights, [48, 64, 80])

        def step(carry: Any, key: Any) -> Any:
            observation, state = carry
            action = 2 * (jnp.tanh(observation @ w1.reshape(3, 16) + b1) @ w2 + b2)
            observation, state, reward, _, _ = env.step(key, state, action, parameters)
            return (observation, state), reward

        return jax.lax.scan(step, env.reset(key, parameters), jax.random.split(key, 200))[1].sum()

    run, key = jax.jit(jax.vmap(episode)), jax.random.PRNGKey(0)
    weights, keys = jax.random.normal(key, (population, 81)), jax.random.split(key, population)
    repeats = max(4096 // population, 1)

    def work() -> int:
        for _ in range(repeats):
            run(weights, keys).block_until_ready()
        return repeats * population * 200

    return work


def rejax_a2c(env: str, n_envs: int, n_steps: int, steps: int) -> Work:
    """PPO with one epoch and one minibatch does A2C's work."""
    import jax
    from rejax import PPO

    algorithm = PPO.create(
        env=env,
        total_timesteps=steps,
        eval_freq=steps,
        num_envs=n_envs,
        num_steps=n_steps,
        num_epochs=1,
        num_minibatches=1,
        skip_initial_evaluation=True,
        agent_kwargs={"activation": "tanh", "hidden_layer_sizes": (64, 64)},
    ).replace(eval_callback=lambda *_: ())
    train = jax.jit(algorithm.train)
    return lambda: int(train(jax.random.PRNGKey(0))[0].global_step)


def sb3_like(
    package: str,
    algorithm: str,
    env: str,
    steps: int,
    n_envs: int = 1,
    policy: str = "MlpPolicy",
    device: str = "cpu",
    **keywords: Any,
) -> Work:
    import importlib

    import torch
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    kind = getattr(importlib.import_module(package), algorithm)
    model = kind(policy, make_vec_env(env, n_envs), device=device, seed=0, **keywords)
    model.learn(keywords.get("learning_starts", 0))

    def work() -> int:
        before = model.num_timesteps
        return int(model.learn(steps, reset_num_timesteps=False).num_timesteps - before)

    return work


def bare_envpool(env: str, n_envs: int, threads: int = 1) -> Work:
    """Small random actions, and no policy. A step that only resets an env is not counted."""
    import envpool

    pool = envpool.make_gymnasium(env, num_envs=n_envs, num_threads=threads)
    actions = (
        np.random.default_rng(0).normal(0, 0.4, (400, n_envs, *pool.action_space.shape)).clip(-1, 1)
    )
    pool.reset()
    return lambda: sum(int((pool.step(action)[4]["elapsed_step"] > 0).sum()) for action in actions)


def bare_loop(n_envs: int, busy_seconds: float = 0.0) -> Work:
    envs, action = [PlainEnv(busy_seconds) for _ in range(n_envs)], np.zeros(2, np.float32)

    def work() -> int:
        for env in envs:
            env.reset()
        for _ in range(100):
            for env in envs:
                env.step(action)
        return 100 * n_envs

    return work


if __name__ == "__main__":
    main(
        {
            case.__name__: case
            for case in (gymnax_population, rejax_a2c, sb3_like, bare_envpool, bare_loop)
        }
    )
