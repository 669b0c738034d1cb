# Gymnasium's classic control.
format: 1
envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, MountainCarContinuous-v0, Pendulum-v1]
seeds: 10
checkpoints: 6
tracks:
  small:
    steps: 10_000
    algos:
      - all
      - random
      - {name: sb3-a2c, seeds: 3}
      - {name: sb3-ppo, seeds: 3}
      - {name: sb3-dqn, seeds: 3}
      # RL Zoo's warm-up would fill the budget. This warm-up and these layers are those of ours.
      - {name: sb3-ddpg, seeds: 3, settings: &small {learning_starts: 1000, policy_kwargs: {net_arch: [64, 64]}}}
      - {name: sb3-td3, seeds: 3, settings: *small}
      - {name: sb3-sac, seeds: 3, settings: *small}
  # Without those that make an update for each step, and without SB3's, which would take hours.
  large:
    steps: 500_000
    algos: [a2c, annealing, ars, cem, enac, es, fd, gpomdp, nac, ppo, reinforce, rwr, srv, trpo, random]
