continuous:
  sigma: [0.1, 0.05, 0.02, 0.005]
  learning_rate: [0.05, 0.03, 0.01, 0.001]

CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 128
  sigma: [0.1, 0.025]
  learning_rate: [0.03, 0.0075]
  elite_fraction: 0.25

Acrobot-v1:
  total_steps: 4_000_000
  normalize_observations: true
  net_arch: [16]
  population: 32
  sigma: [0.4, 0.1]
  learning_rate: [0.3, 0.03]
  elite_fraction: 1.0
  max_episode_steps: 150

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: polynomial
  policy_options: {degree: 2}
  population: 128
  sigma: [0.1, 0.025]
  learning_rate: [0.1, 0.025]
  elite_fraction: 1.0

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  population: 64
  sigma: [0.4, 0.1]
  learning_rate: [0.1, 0.025]
  elite_fraction: 0.5

Pendulum-v1:
  total_steps: 3_000_000
  normalize_observations: true
  policy: polynomial
  policy_options: {degree: 3}
  population: 16
  sigma: [0.8, 0.2]
  learning_rate: [0.3, 0.075]
  elite_fraction: 1.0

agentzoo/MinimumMotorCommand-v0:
  total_steps: 600_000
  policy: dmp
  sigma: [0.3, 0.02]
  learning_rate: [1.0, 0.3, 0.05, 0.001]

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  sigma: [0.3, 0.02]
  learning_rate: [1.0, 0.3, 0.05, 0.001]

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  common_seeds: false
  population: 2
  n_envs: 2
  elite_fraction: 1.0
  sigma: 0.2
  learning_rate: 0.15

Hopper-v5:
  total_steps: 2_000_000
  normalize_observations: true
  common_seeds: false
  population: 16
  sigma: 0.025
  learning_rate: 0.01
  alive_bonus_offset: -1.0

HalfCheetah-v5:
  total_steps: 2_000_000
  normalize_observations: true
  common_seeds: false
  population: 32
  n_envs: 32
  elite_fraction: 0.25
  sigma: 0.03
  learning_rate: 0.02
