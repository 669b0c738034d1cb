# Gymnasium's classic control.
format: 1
envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, MountainCarContinuous-v0, Pendulum-v1]
seeds: 10
tracks:
  small:
    steps: 20_000
    algos:
      - all
      - random
      - {name: sb3-a2c, seeds: 3}
      - {name: sb3-ppo, seeds: 3}
      - {name: sb3-dqn, seeds: 3}
      - {name: sb3-ddpg, seeds: 3}
      - {name: sb3-td3, seeds: 3}
      - {name: sb3-sac, seeds: 3}
  # Without those that make an update for each step, and without SB3's, which would take hours.
  large:
    steps: 2_000_000
    algos: [a2c, annealing, ars, cem, enac, es, fd, gpomdp, nac, ppo, reinforce, rwr, srv, trpo, random]
