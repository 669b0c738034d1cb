continuous:
  sigma: [0.1, 0.03, 0.01, 0.003]
  learning_rate: [0.05, 0.02, 0.005, 0.001]

CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 63
  n_episodes: 2
  sigma: [0.1, 0.025]
  learning_rate: [0.06, 0.015]

Acrobot-v1:
  total_steps: 2_000_000
  normalize_observations: true
  population: 31
  n_episodes: 4
  sigma: [0.4, 0.1]
  learning_rate: [0.12, 0.03]

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 31
  n_episodes: 4
  sigma: [0.4, 0.1]
  learning_rate: [0.12, 0.03]

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 2}
  population: 63
  n_episodes: 4
  sigma: [0.4, 0.1]
  learning_rate: [0.06, 0.015]

Pendulum-v1:
  total_steps: 16_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 127
  n_episodes: 4
  sigma: [0.2, 0.06]
  learning_rate: [0.05, 0.005]

agentzoo/MinimumMotorCommand-v0:
  total_steps: 300_000
  policy: dmp
  method: central
  sigma: 0.1
  learning_rate: [0.3, 0.1, 0.02, 0.001]

agentzoo/TwoGoals-v0:
  total_steps: 300_000
  policy: dmp
  method: central
  sigma: 0.1
  learning_rate: [0.3, 0.1, 0.02, 0.001]

LunarLander-v3:
  total_steps: 1_000_000
  normalize_observations: true
  common_seeds: false
  population: 63
  n_envs: 64
  sigma: 0.3
  learning_rate: [0.1, 0.02]
  max_episode_steps: 300

LunarLanderContinuous-v3:
  total_steps: 1_000_000
  normalize_observations: true
  common_seeds: false
  population: 63
  n_envs: 64
  sigma: 0.3
  learning_rate: [0.1, 0.02]
  max_episode_steps: 300

Swimmer-v5:
  total_steps: 400_000
  normalize_observations: false
  common_seeds: false
  population: 31
  n_envs: 32
  sigma: [1.5, 0.5]
  learning_rate: [0.8, 0.1]
  max_episode_steps: 400

Hopper-v5:
  total_steps: 400_000
  normalize_observations: true
  common_seeds: false
  population: 31
  n_envs: 32
  sigma: 0.05
  learning_rate: [0.03, 0.01]
  alive_bonus_offset: -1.0

HalfCheetah-v5:
  total_steps: 600_000
  normalize_observations: true
  common_seeds: false
  population: 63
  n_envs: 64
  sigma: 0.05
  learning_rate: [0.03, 0.005]
  max_episode_steps: 200
