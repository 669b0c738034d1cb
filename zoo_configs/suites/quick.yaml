# A first look, in under a minute on two cores once compiled.
format: 1
envs: [CartPole-v1, Pendulum-v1]
algos: [a2c, cem, enac, fd, nac, reinforce, random]
steps: 100_000
seeds: 3
episodes: 10
checkpoints: 6
timeout: 120
