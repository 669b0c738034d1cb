# For each env: the algorithm that was quickest to its reference score in tuning, and changes to its config.

CartPole-v1:
  algorithm: cem
  population: 128
  n_episodes: 1
  elite_fraction: 0.05

Acrobot-v1:
  algorithm: cem
  net_arch: []
  population: 64
  n_episodes: 2
  elite_fraction: 0.1
  sigma: 1.0
  max_episode_steps: 150

MountainCar-v0:
  algorithm: es

MountainCarContinuous-v0:
  algorithm: rwr

Pendulum-v1:
  total_steps: 3_000_000
  algorithm: cem
  population: 64
  max_episode_steps: 120
  noise_decay: 0.85

agentzoo/TwoState-v0:
  algorithm: nac

agentzoo/LQR-v0:
  algorithm: nac

agentzoo/MinimumMotorCommand-v0:
  algorithm: cem

agentzoo/TwoGoals-v0:
  algorithm: cem

LunarLander-v3:
  algorithm: nac

LunarLanderContinuous-v3:
  algorithm: nac

Swimmer-v5:
  algorithm: cem
  total_steps: 600_000
  policy: linear
  policy_options: {}
  normalize_observations: false
  population: 32
  n_envs: 32
  sigma: 3.0
  elite_fraction: 0.06
  extra_noise: 0.7
  noise_decay: 0.97
  max_episode_steps: 300

Hopper-v5:
  algorithm: trpo

HalfCheetah-v5:
  algorithm: nac
  total_steps: 1_500_000
