CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 64
  n_episodes: 2

Acrobot-v1:
  total_steps: 2_000_000
  normalize_observations: true
  net_arch: [8]
  population: 16
  n_episodes: 4
  sigma: 0.25
  elite_fraction: 0.25
  noise_decay: 0.95

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 128
  n_episodes: 2

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  population: 64
  n_episodes: 4
  sigma: 1.0
  elite_fraction: 0.25
  noise_decay: 0.95

Pendulum-v1:
  total_steps: 8_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 128
  n_episodes: 8
  sigma: 1.0
  elite_fraction: 0.15
  extra_noise: 0.5
  noise_decay: 0.88

agentzoo/MinimumMotorCommand-v0:
  total_steps: 300_000
  policy: dmp
  sigma: 3.0
  extra_noise: 0.1
  noise_decay: 0.9

agentzoo/TwoGoals-v0:
  total_steps: 300_000
  policy: dmp
  sigma: 3.0
  extra_noise: 0.1
  noise_decay: 0.9

Swimmer-v5:
  total_steps: 900_000
  policy: oscillator
  policy_options: {coupled: false}
  common_seeds: false
  n_envs: 20
  population: 20
  sigma: 1.0
  extra_noise: 0.5
  noise_decay: 0.94

LunarLander-v3:
  total_steps: 1_000_000
  normalize_observations: true
  common_seeds: false
  population: 32
  n_envs: 64
  n_episodes: 4
  sigma: 0.5
  elite_fraction: 0.25
  extra_noise: 0.8
  max_episode_steps: 400
  noise_decay: 0.98

LunarLanderContinuous-v3:
  total_steps: 1_000_000
  normalize_observations: true
  common_seeds: false
  population: 32
  n_envs: 64
  n_episodes: 4
  sigma: 0.5
  elite_fraction: 0.25
  extra_noise: 0.8
  max_episode_steps: 400
  noise_decay: 0.98

Hopper-v5:
  total_steps: 500_000
  normalize_observations: true
  common_seeds: false
  population: 48
  n_envs: 48
  sigma: 0.2
  elite_fraction: 0.2
  extra_noise: 0.2
  alive_bonus_offset: -1.0

HalfCheetah-v5:
  total_steps: 600_000
  normalize_observations: true
  common_seeds: false
  population: 64
  n_envs: 64
  sigma: 0.1
  elite_fraction: 0.2
  extra_noise: 0.3
  noise_decay: 0.98
  max_episode_steps: 200
